import { execa } from 'execa';
import { existsSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Advice, progress, ROOT } from './paths.js';

const STAMP = join(ROOT, 'dist/.built');
const SOURCES = ['apps', 'libs', 'tools/audit', 'tools/welcome'];

/** Builds every app, unless nothing has changed since the last time. */
export async function build(): Promise<void> {
  const files = SOURCES.flatMap((folder) =>
    readdirSync(join(ROOT, folder), { recursive: true, encoding: 'utf8' }).map((file) =>
      join(folder, file),
    ),
  );
  const builtAt = existsSync(STAMP) ? statSync(STAMP).mtimeMs : 0;
  const inputs = [...files, 'nest-cli.json', 'tsconfig.json'];
  if (inputs.every((file) => statSync(join(ROOT, file)).mtimeMs < builtAt)) return;

  progress('Building');
  const { failed, all } = await execa('nest', ['build', '--all'], {
    cwd: ROOT,
    preferLocal: true,
    all: true,
    reject: false,
  });
  if (failed) throw new Advice(`The build failed.\n${all}`);
  writeFileSync(STAMP, '');
}
