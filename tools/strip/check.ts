import { execa } from 'execa';
import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../stack/paths.js';
import { Stack } from '../stack/stack.js';

// .ci/check-template runs this in its temporary copy, which it strips and renames for good.
assert(!existsSync(join(ROOT, '.git')), 'This would strip the project. Run .ci/check-template');
const run = execa({ cwd: ROOT, all: true, reject: false });

async function filesWithOldName(): Promise<string[]> {
  const skipped = ['node_modules', '.cache', '.stack'].map((folder) => `--exclude-dir=${folder}`);
  const { stdout } = await run('grep', ['-rIl', ...skipped, 'charge-once', '.']);
  return stdout.split('\n').toSorted();
}

async function assertRefused(words: string[], cause: RegExp): Promise<void> {
  const before = await filesWithOldName();
  const { failed, all } = await run('npm', ['run', '-s', 'strip', ...words]);
  assert.match(all, cause);
  assert(failed);
  assert.deepEqual(await filesWithOldName(), before);
}

await assertRefused(['--', '--name', 'My Shop'], /cannot be the name/);
await assertRefused(['--', '--name='], /cannot be the name/);
await assertRefused(['--name=my-shop'], /Usage/);

// One idle process stands for a running stack.
const stack = await Stack.configure(join(ROOT, '.stack'), {});
stack.process('orders').start({ argv: ['sleep', '60'], environment: {} });
await assertRefused(['--', '--name', 'my-shop'], /The stack is running/).finally(() =>
  stack.stop('orders'),
);

const { failed, all } = await run('npm', ['run', '-s', 'strip', '--', '--name', 'my-shop']);
console.log(all);
assert(!failed);
assert.match(all, /the data in \.stack[^]*COMPOSE_PROJECT_NAME=charge-once/);
assert(existsSync(join(stack.directory, 'stack.json')));
assert.deepEqual(await filesWithOldName(), ['./LICENSE']);

const read = (file: string): string => readFileSync(join(ROOT, file), 'utf8');
assert.doesNotMatch(read('package.json'), /@nestjs\/(config|jwt)|@types\/express/);
assert.match(read('package.json'), /@nestjs\/platform-express[^]*class-transformer/);
assert.doesNotMatch(read('docs/existing-app.md'), /\bexamples?\b|strip:/);
