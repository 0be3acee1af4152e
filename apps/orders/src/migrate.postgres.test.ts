import { execa } from 'execa';
import { beforeAll, expect, inject, test } from 'vitest';
import { setUpByTheGuide } from '../../../test/support/administrator.js';
import { variablesWithoutKafka } from '../../../test/support/testing-module.js';
import { build } from '../../../tools/stack/build.js';
import { runSql } from '../../../tools/stack/clients.js';
import { schemas } from './schemas.js';

beforeAll(() => build());

const main = (env, ...args) =>
  execa(process.execPath, ['dist/apps/orders/main.js', ...args], {
    env,
    extendEnv: false,
    reject: false,
    timeout: 30_000,
  });

test("`migrate` needs only a URL, and a database that the guide's SQL made with no superuser", async () => {
  const DATABASE_URL = await setUpByTheGuide(inject('postgres'), 'orders-prod');
  expect(await main({ DATABASE_URL }, 'migrate')).toMatchObject({ exitCode: 0 });
  expect(await runSql(DATABASE_URL, 'SELECT FROM migrations')).toHaveLength(
    schemas.flatMap(({ migrations }) => migrations).length,
  );

  const connector = DATABASE_URL.replace('orders-prod:', 'orders-prod_cdc:');
  expect(await runSql(connector, 'SELECT FROM outbox_events')).toEqual([]);
  await expect(runSql(connector, 'SELECT FROM orders')).rejects.toThrow('permission denied');
  // A REVOKE by a role that may not revoke is only a warning.
  const isOpen = `SELECT has_database_privilege('public', current_database(), 'CONNECT') AS open`;
  expect(await runSql(DATABASE_URL, isOpen)).toEqual([{ open: false }]);
});

test.for([
  [
    'was told not to migrate',
    { DATABASE_MIGRATE_ON_START: 'false' },
    [],
    'the argument \\"migrate\\"',
  ],
  ['is given a misspelt command', {}, ['migrat'], 'is not a command'],
] as const)('a service that %s says so, and leaves an empty database alone', async (row) => {
  const [, changes, args, cause] = row;
  const env = { ...(await variablesWithoutKafka()), PORT: '0', ...changes };
  expect(await main(env, ...args)).toMatchObject({
    exitCode: 1,
    stdout: expect.stringContaining(cause),
  });
  expect(await runSql(env.DATABASE_URL, 'SELECT FROM pg_stat_user_tables')).toEqual([]);
});
