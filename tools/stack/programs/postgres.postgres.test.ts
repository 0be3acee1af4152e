import { expect, onTestFinished, test, vi } from 'vitest';
import { postgresUrl, runSql } from '../clients.js';
import { postgresBinaries } from '../prerequisites.js';
import { startTemporary } from '../temporary.js';

test('data that Postgres 15 made still starts, on Postgres 15', async ({ skip }) => {
  await postgresBinaries({ major: 15, isRequired: true }).catch(({ message }) => skip(message));
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv('POSTGRES_VERSION', '15');
  const { stack, dispose } = await startTemporary({ only: ['postgres'] });
  onTestFinished(dispose);
  await runSql(postgresUrl(stack), `CREATE TABLE kept AS SELECT 'yes' AS kept`);
  await stack.stop('postgres');

  vi.stubEnv('POSTGRES_VERSION', '17');
  await expect(stack.up(['postgres'])).rejects.toThrow('The data belongs to PostgreSQL 15');

  vi.stubEnv('POSTGRES_VERSION', '');
  await stack.up(['databases']);
  expect(await runSql(postgresUrl(stack), 'SELECT kept, version() FROM kept')).toEqual([
    { kept: 'yes', version: expect.stringContaining('PostgreSQL 15.') },
  ]);
}, 300_000);
