import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { Advice, exitOnFailure, progress, ROOT } from '../stack/paths.js';
import { assertCommitted, isRemoved, remove } from './remove.js';
import { assertCanRename, dataNotice, rename } from './rename.js';

// Removes the demo, the examples, the benchmarks and itself, and can rename the project.
const USAGE = 'Usage: npm run strip [-- --name NAME]';
const NOT_SOURCE = /^(node_modules|dist|\.git|\.cache|\.stack|\.env)$/;

function filesUnder(folder: string): string[] {
  return readdirSync(join(ROOT, folder), { withFileTypes: true }).flatMap((entry) => {
    if (NOT_SOURCE.test(entry.name) || entry.isSymbolicLink()) return [];
    const path = join(folder, entry.name);
    return entry.isDirectory() ? filesUnder(path) : [path];
  });
}

function newName(): string | undefined {
  // Without the `--`, npm takes the option for itself.
  if (process.env.npm_config_name) throw new Advice(USAGE);
  try {
    return parseArgs({ options: { name: { type: 'string' } } }).values.name;
  } catch {
    throw new Advice(USAGE);
  }
}

await exitOnFailure(async () => {
  const name = newName();
  const files = filesUnder('.');
  const [removed, kept] = [files.filter(isRemoved), files.filter((file) => !isRemoved(file))];
  await assertCommitted(removed);
  if (name === undefined) return remove(removed, kept);

  await assertCanRename(name);
  await rename(name, kept);
  await remove(removed, kept);
  progress(dataNotice(name));
});
