import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { format, getFileInfo, resolveConfig } from 'prettier';
import { progress, ROOT } from './stack/paths.js';

/** Reads a file of the project, whatever its line ends. */
export function read(file: string): string {
  return readFileSync(join(ROOT, file), 'utf8').replaceAll('\r\n', '\n');
}

/** Writes files of the project, formatted. If one cannot be formatted, it writes none. */
export async function writeAll(files: Record<string, string>): Promise<void> {
  const formatted = Object.entries(files).map(async ([file, text]) => {
    const filepath = join(ROOT, file);
    const { inferredParser } = await getFileInfo(filepath);
    const options = { ...(await resolveConfig(filepath)), filepath };
    return { file, filepath, text: inferredParser ? await format(text, options) : text };
  });
  for (const { file, filepath, text } of await Promise.all(formatted)) {
    progress(`${existsSync(filepath) ? 'changed' : 'created'}  ${file}`);
    mkdirSync(dirname(filepath), { recursive: true });
    writeFileSync(filepath, text);
  }
}
