import { execa } from 'execa';
import { existsSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { read, writeAll } from '../files.js';
import { Advice, progress, ROOT } from '../stack/paths.js';

// In a file that stays, what must go lies between two comment lines that hold these markers.
const MARKED = /^[^\w\n]*strip:start\b.*\n[^]*?^[^\w\n]*strip:end\b.*\n?/gm;
const FOLDERS = ['apps/demo', 'examples', 'bench', 'tools/strip', 'test/fixtures/generated-1'];
const PAGES = /^docs\/(.*\/)?(demo|console|example|bench|performance|producers)/;
const MENTION =
  /\b(apps\/demo\b|examples\/|bench\/|npm run (-s )?(demo|bench|strip)\b)|tools\/strip/;
const TEXT = /(\.(ts|mjs|json|ya?ml|md|example)|ignore|^\.ci\/[\w-]+)$/;
const LINK = /(!?)\[([^\]]*)\]\(([^)#]*)[^)]*\)/g;

/** The build runs the first four. Nest loads the others by itself in tests. */
const USED_WITHOUT_IMPORT = [
  '@nestjs/cli',
  '@rspack/core',
  'tsx',
  'typescript',
  '@nestjs/platform-express',
  'class-transformer',
];

export function isRemoved(path: string): boolean {
  return PAGES.test(path) || FOLDERS.some((folder) => `${path}/`.startsWith(`${folder}/`));
}

export async function assertCommitted(removed: string[]): Promise<void> {
  const options = { cwd: ROOT, reject: false };
  const { stdout } = await execa('git', ['status', '--porcelain', '--', ...removed], options);
  if (stdout) throw new Advice(`These changes would be lost. Commit them first:\n${stdout}`);
}

/** A row or an item about what is removed goes. Elsewhere a link to it becomes plain text. */
function stripPage(text: string, file: string): string {
  const unlink = (line: string): string =>
    line.replace(LINK, (link, image: string, label: string, target: string) =>
      isRemoved(join(dirname(file), target)) ? (image ? '' : label) : link,
    );
  const isAboutRemoved = (row: string): boolean => unlink(row) !== row || MENTION.test(row);
  const subjectOf = (row: string): string => (row.startsWith('|') ? row.split('|')[1]! : row);
  const rows = /^(\|.*\n|- .*\n( {2}.*\n)*|npm run .*\n)/gm;
  return unlink(text.replace(rows, (row) => (isAboutRemoved(subjectOf(row)) ? '' : row)));
}

function editJson<Shape>(change: (json: Shape) => void): (text: string) => string {
  return (text) => {
    const json = JSON.parse(text) as Shape;
    change(json);
    return JSON.stringify(json, null, 2);
  };
}

const withoutPaths = (text: string): string => text.replace(/, "(examples|bench)\b[^"]*"/g, '');

/** For lists and JSON, which can hold no marker. */
const EDITS: Record<string, (text: string) => string> = {
  'package.json': editJson<{ scripts: Record<string, string> }>(({ scripts }) => {
    for (const [name, script] of Object.entries(scripts))
      if (MENTION.test(script)) delete scripts[name];
  }),
  'nest-cli.json': editJson<{ projects: { demo?: object } }>(
    ({ projects }) => delete projects.demo,
  ),
  '.oxlintrc.json': editJson<{ overrides: { files: string[] }[] }>((config) => {
    config.overrides = config.overrides.filter(
      ({ files }) => !files.every((glob) => MENTION.test(glob)),
    );
  }),
  'docker-compose.yml': (text) => text.replace(/^( +SERVICES:.*) demo\b/m, '$1'),
  '.env.example': (text) => text.replace(/^DEMO_PORT=.*\n/m, ''),
  '.dockerignore': (text) => text.replace('!tools/audit\n', ''),
  'tsconfig.json': withoutPaths,
  'tsconfig.source.json': withoutPaths,
  'vitest.config.ts': (text) => text.replace('{apps,examples}', 'apps'),
};

/** The development dependencies that only the removed files import. */
function orphans(removed: string[], kept: string[]): string[] {
  const [before, after] = [removed, kept].map((files) =>
    files
      .filter((file) => /\.(ts|mjs)$/.test(file))
      .map(read)
      .join(''),
  ) as [string, string];
  const { devDependencies } = JSON.parse(read('package.json')) as { devDependencies: object };
  // A package of types counts as imported wherever the package that it describes is.
  const imports = (source: string, name: string): boolean =>
    new RegExp(`from '${name.replace('@types/', '')}['/]`).test(source);
  return Object.keys(devDependencies).filter(
    (name) => imports(before, name) && !imports(after, name) && !USED_WITHOUT_IMPORT.includes(name),
  );
}

/** Removes the files, and what the kept ones say about them. */
export async function remove(removed: string[], kept: string[]): Promise<void> {
  const unused = orphans(removed, kept);
  if (unused.length > 0) {
    progress(`Uninstalling ${unused.join(', ')}`);
    const flags = ['--ignore-scripts', '--no-audit', '--no-fund'];
    await execa('npm', ['uninstall', ...flags, ...unused], { cwd: ROOT });
  }

  const texts = kept.filter((file) => TEXT.test(file) && !file.endsWith('package-lock.json'));
  const edited = texts.map((file): [string, string] => {
    const text = read(file).replace(MARKED, '');
    return [file, file.endsWith('.md') ? stripPage(text, file) : (EDITS[file]?.(text) ?? text)];
  });
  await writeAll(Object.fromEntries(edited.filter(([file, text]) => text !== read(file))));

  for (const path of [...FOLDERS, 'dist', ...removed]) {
    if (!existsSync(join(ROOT, path))) continue;
    rmSync(join(ROOT, path), { recursive: true });
    progress(`removed  ${path}`);
  }
  const mentions = texts.filter((file) => MENTION.test(read(file)));
  if (mentions.length > 0) progress(`These still mention what was removed: ${mentions.join(', ')}`);
}
