import pg from 'pg';
import { expect, onTestFinished, test } from 'vitest';
import { emptyDatabase, ODD_DEFAULTS, setDefaults } from '../../../test/support/database.js';
import { pgbouncer, startPgBouncer } from '../../../test/support/pgbouncer.js';
import { runSql } from '../../../tools/stack/clients.js';
import { DatabaseSettings } from './data-source.js';
import { ensureMigrated } from './migrations.js';

const running = (sql) =>
  class {
    up = (runner) => runner.query(sql);
    async down() {}
  };

class Notes1800000000001 extends running('CREATE TABLE notes (id int)') {}
class Index1800000000002 extends running('CREATE INDEX CONCURRENTLY by_id ON notes (id)') {
  transaction = false;
}
class Slow1800000000003 extends running('SELECT pg_sleep(0.6)') {}
class Broken1800000000004 extends running('SELECT 1 / 0') {}

const start = (DATABASE_URL, migrations, more = {}) =>
  ensureMigrated(new DatabaseSettings({ DATABASE_URL, ...more }), [{ entities: [], migrations }]);

const tablesOf = async (url) =>
  (
    await runSql<any>(
      url,
      `SELECT schemaname || '.' || relname AS name FROM pg_stat_user_tables ORDER BY 1`,
    )
  ).map(({ name }) => name);

test('replicas that start together build an index concurrently, once, while writes go on', async () => {
  const url = await emptyDatabase();
  await start(url, [Notes1800000000001]);
  const writer = new pg.Client(url);
  await writer.connect();
  onTestFinished(() => writer.end());
  await writer.query('BEGIN; INSERT INTO notes VALUES (1)');

  const replicas = Promise.all(
    [1, 2, 3].map(() => start(url, [Notes1800000000001, Index1800000000002])),
  );
  // One builds, held up by the writer, and two wait for it.
  const busy = `SELECT FROM pg_stat_activity WHERE datname = current_database()
    AND pid <> pg_backend_pid() AND query ~ 'advisory_lock|CONCURRENTLY'`;
  await expect.poll(() => runSql(url, busy), { timeout: 20_000 }).toHaveLength(3);
  await runSql(url, 'INSERT INTO notes VALUES (2)');
  await writer.query('COMMIT');
  await replicas;

  expect(
    await runSql(url, `SELECT indisvalid FROM pg_index WHERE indexrelid = 'by_id'::regclass`),
  ).toEqual([{ indisvalid: true }]);
  expect(await runSql(url, 'SELECT FROM migrations')).toHaveLength(2);
});

test('ordinary migrations commit together or not at all', async () => {
  const url = await emptyDatabase();
  await expect(start(url, [Notes1800000000001, Broken1800000000004])).rejects.toThrow(
    'division by zero',
  );
  expect(await tablesOf(url)).toEqual(['public.migrations']);
});

test("migrations have our settings and no timeout, whatever the database's defaults", async () => {
  const url = await emptyDatabase();
  await setDefaults(url, { ...ODD_DEFAULTS, statement_timeout: '500ms' });
  await start(url, [Notes1800000000001, Slow1800000000003]);
  expect(await tablesOf(url)).toEqual(['public.migrations', 'public.notes']);
});

test.for([
  ['public', 'shop'],
  ['shop', 'public'],
  ['shop', 'pg_catalog'],
])(
  'tables that were made in %s stay in use when search_path becomes %s',
  async ([first, later]) => {
    const url = await emptyDatabase();
    await runSql(url, 'CREATE SCHEMA shop');
    await setDefaults(url, { search_path: first });
    await start(url, [Notes1800000000001]);
    await setDefaults(url, { search_path: later });
    await start(url, [Notes1800000000001, Index1800000000002]);
    expect(await tablesOf(url)).toEqual([`${first}.migrations`, `${first}.notes`]);
  },
);

test('a direct URL that names another database, or no database, is refused by name', async () => {
  const [url, other] = [await emptyDatabase(), await emptyDatabase()];
  await expect(start(url, [Notes1800000000001], { DATABASE_DIRECT_URL: other })).rejects.toThrow(
    'DATABASE_DIRECT_URL must name the same database',
  );
  await expect(
    start(url, [Notes1800000000001], { DATABASE_DIRECT_URL: `${other}_typo` }),
  ).rejects.toThrow('Cannot connect to DATABASE_DIRECT_URL');
});

test.skipIf(!pgbouncer)(
  'behind PgBouncer, only a start that migrates needs the direct URL',
  async () => {
    const url = await emptyDatabase();
    const { urls, stop } = await startPgBouncer([url]);
    onTestFinished(stop);
    const migrations = [Notes1800000000001, Index1800000000002];
    await expect(start(urls[0], migrations)).rejects.toThrow('Set DATABASE_DIRECT_URL');
    expect(await tablesOf(url)).toEqual([]);

    await start(urls[0], migrations, { DATABASE_DIRECT_URL: url });
    await start(urls[0], migrations);
    expect(await tablesOf(url)).toEqual(['public.migrations', 'public.notes']);
  },
);
