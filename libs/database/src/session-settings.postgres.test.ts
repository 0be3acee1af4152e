import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { Column, DataSource, Entity, PrimaryColumn } from 'typeorm';
import { describe, expect, inject, onTestFinished, test } from 'vitest';
import { emptyDatabase, ODD_DEFAULTS, setDefaults } from '../../../test/support/database.js';
import { pgbouncer, startPgBouncer } from '../../../test/support/pgbouncer.js';
import { runSql } from '../../../tools/stack/clients.js';
import { createDataSource } from './data-source.js';
import { Database } from './database.js';
import { DatabaseBusy, DatabaseUnavailable } from './errors.js';

@Entity('notes')
class Note {
  @PrimaryColumn('int') id!: number;
  @Column('timestamptz', { nullable: true }) at!: Date | null;
}

const ours = (url) =>
  createDataSource({ DATABASE_URL: url, DATABASE_POOL_SIZE: 4 }, [
    { entities: [Note], migrations: [] },
  ]);
const own = (url) => new DataSource({ type: 'postgres', url, entities: [Note] });

async function pooled(url) {
  const { urls, stop } = await startPgBouncer([url]);
  onTestFinished(stop);
  return urls[0];
}
const direct = async (url) => url;

async function open(route, makeSource, defaults: object = ODD_DEFAULTS) {
  const url = await emptyDatabase();
  await runSql(url, 'CREATE TABLE notes (id int PRIMARY KEY, at timestamptz)');
  await setDefaults(url, defaults);
  const source = await makeSource(await route(url)).initialize();
  onTestFinished(() => source.destroy());
  return { url, source, database: new Database(source) };
}

const AT = new Date('2026-02-03T04:05:06.789Z');
const PROBE = String.raw`SELECT $1::timestamptz AS time, interval '1 day 2 hours' AS span,
  $2::bytea AS bytes, 0.1::float8 + 0.2::float8 AS sum, '\n' AS slash, $3::text[] AS list,
  length($4) AS letters, (SELECT count(*)::int FROM notes) AS notes,
  current_setting('transaction_isolation') AS isolation,
  current_setting('synchronous_commit') AS commit, current_setting('lock_timeout') AS lock,
  current_setting('statement_timeout') AS statement`;
const probe = async (runner) =>
  (await runner.query(PROBE, [AT, Buffer.from([0, 255]), [null], 'é€']))[0];

for (const [name, route, makeSource] of [
  ['our data source', direct, ours],
  ["an app's own data source", direct, own],
  ['our data source behind PgBouncer', pooled, ours],
  ["an app's own data source behind PgBouncer", pooled, own],
] as const) {
  describe.skipIf(route === pooled && !pgbouncer)(name, () => {
    test("every statement has our settings, whatever the database's defaults", async () => {
      const { database } = await open(route, makeSource);
      const ways = [
        () => probe(database),
        () => database.read(probe),
        () => database.transaction(probe),
      ];
      // Together, so that there are several connections and sessions.
      for (const row of await Promise.all([...ways, ...ways, ...ways].map((way) => way()))) {
        expect(row).toMatchObject({
          time: AT,
          span: { days: 1, hours: 2 },
          bytes: Buffer.from([0, 255]),
          sum: 0.1 + 0.2,
          slash: '\\n',
          list: [null],
          letters: 2,
          notes: 0,
          isolation: 'read committed',
          commit: 'on',
          lock: '2s',
          statement: '4s',
        });
      }
    });

    test('deferred writes work on any session, and a statement commits or fails alone', async () => {
      const { database } = await open(route, makeSource);
      const write = (id) =>
        database.transaction(async (tx) => tx.insertLater(Note, { id, at: null }));
      await Promise.all(Array.from({ length: 40 }, (_, id) => write(id)));
      await database.read(async (manager) => {
        await expect(manager.insert(Note, { id: 1 })).rejects.toThrow('duplicate key');
        expect((await manager.update(Note, { id: 1 }, { at: AT })).affected).toBe(1);
      });
      const notes = await database.read((manager) => manager.find(Note, { order: { id: 'ASC' } }));
      expect(notes).toHaveLength(40);
      expect(notes.slice(0, 2)).toEqual([
        { id: 0, at: null },
        { id: 1, at: AT },
      ]);
    });

    test('a read-only database stays read-only, and is reported', async () => {
      const { database } = await open(route, makeSource, { default_transaction_read_only: 'on' });
      await expect(database.assertWritable()).rejects.toThrow('It is read-only');
      const write = database.transaction((tx) => tx.query('DELETE FROM notes'));
      await expect(write).rejects.toThrow(DatabaseUnavailable);
    });
  });
}

describe.skipIf(!pgbouncer)('behind PgBouncer', () => {
  test('a statement that meets a lock gives up, in a transaction and outside one', async () => {
    const { database } = await open(pooled, ours);
    await database.transaction(async (tx) => {
      await tx.query('LOCK notes');
      const waiting = database.outside(() => [
        database.query('SELECT FROM notes'),
        database.transaction((other) => other.query('SELECT FROM notes')),
      ]);
      for (const error of await Promise.all(waiting.map((each) => each.catch((cause) => cause)))) {
        expect(error).toBeInstanceOf(DatabaseBusy);
        expect(error.message).toContain('lock timeout');
      }
    });
  });

  test('a server that the pooler has lost is an outage, and no fault of the work', async () => {
    const { url, database } = await open(pooled, ours);
    const name = new URL(url).pathname.slice(1);
    const crash = `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = $1`;
    const cutOff = database.transaction(async (tx) => {
      await runSql(inject('postgres'), `ALTER DATABASE ${name} ALLOW_CONNECTIONS false`);
      await expect.poll(() => runSql(inject('postgres'), crash, [name])).toEqual([]);
      await probe(tx);
    });
    await expect(cutOff).rejects.toThrow(DatabaseUnavailable);
    const later = [probe(database), database.transaction(probe)];
    await Promise.all(later.map((work) => expect(work).rejects.toThrow(DatabaseUnavailable)));
  });

  test("a bare repository reads times, and the pooler's other clients get no timeout", async () => {
    const { source, database } = await open(pooled, ours, { datestyle: 'SQL, DMY' });
    await database.query('INSERT INTO notes VALUES (1, $1)', [AT]);
    expect(await source.getRepository(Note).find()).toEqual([{ id: 1, at: AT }]);
    expect(await runSql(source.options.url, 'SHOW lock_timeout')).toEqual([{ lock_timeout: '0' }]);
  });
});

test("an app's own queries keep the settings that it has", async () => {
  const { source, database } = await open(direct, own);
  await database.transaction(probe);
  await probe(database);
  expect(await source.query('SHOW array_nulls')).toEqual([{ array_nulls: 'off' }]);
});

test('a stricter synchronous_commit, and the isolation level of a data source, are kept', async () => {
  const strict = (url) => own(url).setOptions({ isolationLevel: 'REPEATABLE READ' });
  const { database } = await open(direct, strict, { synchronous_commit: 'remote_apply' });
  expect(await database.transaction(probe)).toMatchObject({
    commit: 'remote_apply',
    isolation: 'repeatable read',
  });
});

/** A relay that counts how often the client speaks after the server has. */
async function counting(url, counter) {
  const target = new URL(url);
  const { port, hostname } = target;
  const relay = createServer((client) => {
    const server = connect(Number(port), hostname);
    let isClientsTurn = true;
    client.on('data', () => {
      if (isClientsTurn) counter.trips++;
      isClientsTurn = false;
    });
    server.on('data', () => (isClientsTurn = true));
    client.pipe(server).pipe(client);
    for (const socket of [client, server]) socket.on('error', () => {});
  }).listen(0, '127.0.0.1');
  onTestFinished(() => void relay.close());
  await once(relay, 'listening');
  target.port = String((relay.address() as any).port);
  return target.href;
}

test.for([
  ['directly', direct],
  ['through PgBouncer', pooled],
] as const)('the settings cost no round trip %s', async ([, route], { skip }) => {
  skip(route === pooled && !pgbouncer);
  const counter = { trips: 0 };
  const { database } = await open(async (url) => counting(await route(url), counter), ours);
  const tripsOf = async (work) => {
    counter.trips = 0;
    await work();
    return counter.trips;
  };
  expect(await tripsOf(() => probe(database))).toBe(1);
  expect(await tripsOf(() => database.transaction(probe))).toBe(3);
});
