import { setTimeout as sleep } from 'node:timers/promises';
import { QueryFailedError } from 'typeorm';
import { afterAll, beforeEach, expect, onTestFinished, test } from 'vitest';
import { emptyDatabase } from '../../../test/support/database.js';
import { createDataSource } from './data-source.js';
import { Database } from './database.js';
import { DatabaseUnavailable } from './errors.js';

const source = createDataSource({ DATABASE_URL: await emptyDatabase(), DATABASE_POOL_SIZE: 4 }, []);
const database = new Database(await source.initialize());
await database.query(
  'CREATE TABLE notes (id int PRIMARY KEY, parent int REFERENCES notes INITIALLY DEFERRED)',
);
beforeEach(async () => {
  await database.query('DELETE FROM notes');
});
afterAll(() => source.destroy());

const insert = (on, id, parent = null) =>
  on.query('INSERT INTO notes VALUES ($1, $2)', [id, parent]);
const ids = async () =>
  (await database.query<any>('SELECT id FROM notes ORDER BY id')).map(({ id }) => id);

test.for([
  ['the transaction', (tx) => tx],
  ['its entity manager', (tx) => tx.manager],
  ['the data source', () => source],
  ['Database', () => database],
] as const)('a branch that outlives a rollback cannot write through %s', async ([, through]) => {
  const branches: Promise<unknown>[] = [];
  const work = database.transaction(async (tx) => {
    // One branch for each moment from the failure until well after the connection is given back.
    for (let id = 0; id < 40; id++) {
      const moment = async () => {
        if (id >= 20) await sleep(id - 20);
        else for (let tick = 0; tick < id; tick++) await Promise.resolve();
      };
      branches.push(
        moment()
          .then(() => insert(through(tx), id))
          .catch((error) => error.message),
      );
    }
    throw new Error('A bug');
  });
  await expect(work).rejects.toThrow('A bug');
  expect((await Promise.all(branches)).at(-1)).toMatch(/has ended|already released/);
  expect(await ids()).toEqual([]);
});

test('a hook that fails after the commit fails neither the work nor the next hook', async () => {
  let ran = false;
  const result = await database.transaction(async (tx) => {
    await insert(tx, 1);
    tx.afterCommit(() => JSON.parse('{'));
    tx.afterCommit(() => Promise.reject(new Error('A bug')));
    tx.afterCommit(() => (ran = true));
    return 'done';
  });
  expect([result, ran, await ids()]).toEqual(['done', true, [1]]);
});

test('work that runs alone has its settings, locks and deferred constraints to itself', async () => {
  const batcher = database.batcher(async (tx, [id]: number[]) => {
    const [seen] = await tx.query<any>(
      `SELECT coalesce(current_setting('app.tenant', true), '') AS tenant, txid_current() AS id`,
    );
    await tx.query(`SELECT set_config('app.tenant', $1, true), pg_advisory_xact_lock(1)`, [id]);
    await insert(tx, id, id === 2 ? (1000 as any) : null);
    return [seen];
  });
  const results: any[] = await Promise.allSettled([1, 2, 3, 4].map((id) => batcher.addAlone(id)));
  const seen = results.flatMap(({ value }) => value ?? []);
  expect(seen.map(({ tenant }) => tenant)).toEqual(['', '', '']);
  expect(new Set(seen.map(({ id }) => id)).size).toBe(3);
  expect(await ids()).toEqual([1, 3, 4]);
});

test('work that gets a connection in mid-commit is untouched if that commit fails', async () => {
  const crowded = new Database(
    await createDataSource(
      { DATABASE_URL: (source.options as any).url, DATABASE_POOL_SIZE: 6 },
      [],
    ).initialize(),
  );
  onTestFinished(() => crowded.source.destroy());
  const batcher = crowded.batcher(async (tx, [id]: number[]) => {
    await insert(tx, id, id! % 3 === 0 ? (1000 as any) : null);
    const [seen] = await tx.query<any>('SELECT txid_current() AS id');
    if (id! % 5 === 0) throw new Error('A bug');
    return [seen.id];
  });
  const all = Array.from({ length: 150 }, (_, id) => id);
  const results: any[] = await Promise.allSettled(all.map((id) => batcher.addAlone(id)));
  const good = all.filter((id) => id % 3 !== 0 && id % 5 !== 0);
  expect(all.filter((id) => results[id].value)).toEqual(good);
  expect(new Set(good.map((id) => results[id].value)).size).toBe(good.length);
  expect(await ids()).toEqual(good);
});

test("a savepoint rolls back its own work alone, and the work sees TypeORM's own error", async () => {
  await database.transaction(async (tx) => {
    await insert(tx, 1);
    const failure = await tx.manager
      .transaction((manager) => insert(manager, 2).then(() => insert(manager, 1)))
      .catch((error) => error);
    expect(failure).toBeInstanceOf(QueryFailedError);
    await insert(tx, 3);
  });
  expect(await ids()).toEqual([1, 3]);
});

test('no transaction runs in an incarnation for which the gate was not opened', async () => {
  const other = new Database(
    await createDataSource(
      { DATABASE_URL: (source.options as any).url, DATABASE_POOL_SIZE: 1 },
      [],
    ).initialize(),
  );
  other.gate.open('(SELECT count(*)::text FROM notes)', '0');
  const { signal } = other.gate;
  await other.transaction((tx) => insert(tx, 1));
  await expect(other.transaction((tx) => insert(tx, 2))).rejects.toThrow(DatabaseUnavailable);
  expect([signal.aborted, await ids()]).toEqual([true, [1]]);
  await other.source.destroy();
});
