import { execa } from 'execa';
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';

const REFUSED = [
  ['apps/orders/src', '../../billing/src/schemas.js'],
  ['apps/orders/src', '../../../libs/inbox/src/core/claims.js'],
  ['apps/orders/src', '../../../tools/stack/stack.js'],
  ['apps/orders/src', '@app/audit'],
  ['libs/outbox/src', '../../../apps/orders/src/schemas.js'],
  ['libs/effects/src', '@app/contracts'],
  ['libs/kafka/src', '@app/contracts'],
  ['libs/inbox/src', '@app/kafka'],
  ['libs/inbox/src', 'kafkajs'],
];
const ALLOWED = [
  ['apps/orders/src', '@app/kafka'],
  ['apps/orders/src/orders', '../schemas.js'],
  ['libs/kafka/src', 'kafkajs'],
  ['libs/kafka/src', '@app/inbox'],
];

test('the linter refuses each import that points the wrong way, and no other', async () => {
  const cwd = mkdtempSync(join(tmpdir(), 'charge-once-imports-'));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  cpSync('.oxlintrc.json', join(cwd, '.oxlintrc.json'));
  const files = [...REFUSED, ...ALLOWED].map(([folder, imported], index) => {
    const file = `${folder}/${index}.ts`;
    mkdirSync(dirname(join(cwd, file)), { recursive: true });
    writeFileSync(join(cwd, file), `import { name } from '${imported}';\nname();`);
    return file;
  });

  const options = { cwd, preferLocal: true, localDir: process.cwd(), reject: false };
  const { stdout } = await execa('oxlint', ['--format=json'], options);

  const refused = JSON.parse(stdout).diagnostics.map(({ filename }) => filename);
  expect(new Set(refused)).toEqual(new Set(files.slice(0, REFUSED.length)));
}, 30_000);
