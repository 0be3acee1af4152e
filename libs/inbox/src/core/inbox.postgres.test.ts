import { createDataSource, Database, DatabaseBusy, migrate } from '@app/database';
import * as fc from 'fast-check';
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Column, Entity, PrimaryColumn } from 'typeorm';
import { afterAll, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { emptyDatabase } from '../../../../test/support/database.js';
import { inboxSchema } from '../inbox.schema.js';
import { InboxService } from './inbox.service.js';

@Entity('balance')
class Balance {
  @PrimaryColumn('int') id!: number;
  @Column('int') cents!: number;
}

const config = { DATABASE_URL: await emptyDatabase(), DATABASE_POOL_SIZE: 4 };
const schemas = [inboxSchema, { entities: [Balance], migrations: [] }];
await migrate(config, schemas);
const connect = async () => new Database(await createDataSource(config, schemas).initialize());
const [database, otherDatabase] = [await connect(), await connect()];
function applier(on) {
  const inbox = new InboxService(on);
  return (each) => inbox.apply(each);
}
const [apply, applyElsewhere] = [database, otherDatabase].map(applier) as any[];
await database.query(
  'CREATE TABLE balance (id int PRIMARY KEY, cents int NOT NULL CHECK (cents >= 0))',
);

async function reset() {
  await database.query('DELETE FROM balance');
  await database.query('INSERT INTO balance VALUES (0, 0), (1, 0), (2, 0)');
}
const balances = async () =>
  (await database.query<Balance>('SELECT cents FROM balance ORDER BY id')).map(
    ({ cents }) => cents,
  );
const claim = (work, changes = {}) => ({
  scope: 'test',
  operationId: randomUUID(),
  operationTime: new Date(),
  intent: 1,
  sharedTransaction: true,
  work,
  ...changes,
});
beforeEach(reset);
afterAll(() => Promise.all([database, otherDatabase].map((each) => each.source.destroy())));

const deposits = {
  'an UPDATE': (id, cents) => (tx) =>
    tx.query('UPDATE balance SET cents = cents + $2 WHERE id = $1', [id, cents]),
  'a deferred update': (id, cents) => (tx) =>
    tx.updateLater(Balance, { id, cents }, 'cents = stored.cents + given.cents'),
  'tx.lock and a deferred update': (id, cents) => async (tx) => {
    const row = await tx.lock(Balance, id);
    tx.updateLater(Balance, { id, cents: row.cents + cents });
  },
  'a read and then a write': (id, cents) => async (tx) => {
    const row = await tx.manager.findOne(Balance, {
      where: { id },
      lock: { mode: 'pessimistic_write' },
    });
    await tx.manager.update(Balance, id, { cents: row.cents + cents });
  },
};

/** As a transport does when told to try later. */
const insist = (apply, each) =>
  apply(each).catch((error) =>
    error.status === 503 ? insist(apply, each) : Promise.reject(error),
  );

test.for(Object.entries(deposits))(
  '%s stays exact on hot rows, under duplicates from two processes',
  async ([, deposit]) => {
    const claims = Array.from({ length: 300 }, (_, index) =>
      claim(deposit(index % 3, index), { locks: [Balance, index % 3] }),
    );
    const outcomes = await Promise.all([
      ...[...claims, ...claims].map((each) => insist(apply, each)),
      ...claims.toReversed().map((each) => insist(applyElsewhere, each)),
    ]);
    expect(await balances()).toEqual([14_850, 14_950, 15_050]);
    expect(outcomes.filter(({ kind }) => kind === 'applied')).toHaveLength(300);
  },
);

/** Starts a claim whose transaction stays open, and returns the function that lets it go on. */
async function hold(apply, each, work) {
  let [entered, release] = [] as any[];
  const isInside = new Promise((resolve) => (entered = resolve));
  const outcome = apply({
    ...each,
    work: (tx) => work(tx, () => new Promise((resolve) => entered((release = resolve)))),
  });
  await isInside;
  return () => (release(), outcome);
}

test('a request that is overtaken before its claim is written replays the winner', async () => {
  const deposit = (answer) => (tx) => (deposits['a deferred update'](0, 5)(tx), answer);
  const winner = claim(deposit('won'));
  const finish = await hold(applier(database), winner, async (tx, wait) => {
    await wait();
    return deposit('lost')(tx);
  });
  expect(await applyElsewhere(winner)).toEqual({ kind: 'applied', result: 'won' });
  expect(await finish()).toEqual({ kind: 'replayed', result: 'won' });
  expect(await balances()).toEqual([5, 0, 0]);
});

test('an event that was new when it was queued replays one that has overtaken it', async () => {
  const alone = { sharedTransaction: false };
  const finish = await hold(apply, claim(undefined, alone), (_, wait) => wait());
  const event = claim(deposits['an UPDATE'](0, 5), alone);
  const queued = apply(event); // It waits for the only connection that such work may have.
  await sleep(50);
  expect((await applyElsewhere(event)).kind).toBe('applied');
  await finish();
  expect([(await queued).kind, await balances()]).toEqual(['replayed', [5, 0, 0]]);
});

test("no statement of a duplicate's handler runs, even while the winner is still open", async () => {
  await database.query('CREATE SEQUENCE statements'); // A rollback does not take it back.
  const count = (tx) => tx.query(`SELECT nextval('statements')::int AS count`);
  const duplicate = claim((tx) => count(tx).catch(() => 'swallowed'));
  const finish = await hold(apply, duplicate, async (tx, wait) => {
    await count(tx);
    await wait();
  });
  const second = applyElsewhere(duplicate);
  const blocked = `SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'transactionid'`;
  await expect.poll(() => database.query(blocked)).toHaveLength(1);
  expect([(await finish()).kind, (await second).kind]).toEqual(['applied', 'replayed']);
  expect(await count(database)).toEqual([{ count: 2 }]);
});

const failures = {
  throws: async (tx) => {
    await deposits['an UPDATE'](0, 1000)(tx);
    throw new Error('A bug');
  },
  'breaks a constraint in a deferred write': (tx) => tx.insertLater(Balance, { id: 9, cents: -1 }),
  'updates a row that is not there': deposits['a deferred update'](9, 1),
  'swallows an SQL error': (tx) => tx.query('SELECT 1 / 0').catch(() => {}),
  'passes a parameter that cannot be encoded': (tx) => tx.query('SELECT $1::json', [{ a: 1n }]),
  'does not await a statement that fails': (tx) => void tx.query('SELECT 1 / 0').catch(() => {}),
  'swallows the failure of a deferred write': async (tx) => {
    deposits['a deferred update'](9, 1)(tx);
    await tx.query('SELECT').catch(() => {});
  },
  'returns what JSON cannot hold': () => 1n,
};

test.for(Object.entries(failures))(
  'a handler that %s harms no other in its transaction',
  async ([, work]) => {
    const good = () => Array.from({ length: 10 }, () => claim(deposits['a deferred update'](0, 1)));
    const bad = claim(work);
    const results = await Promise.allSettled(
      [...good(), bad, ...good()].map((each) => apply(each)),
    );
    expect(results.flatMap(({ status }, index) => (status === 'rejected' ? index : []))).toEqual([
      10,
    ]);
    expect(await balances()).toEqual([20, 0, 0]);
    expect(await apply({ ...bad, work: () => 'mended' })).toEqual({
      kind: 'applied',
      result: 'mended',
    });
  },
);

test('a handler that hangs fails alone, and is no outage', async () => {
  const hurried = new Database(await createDataSource(config, schemas).initialize(), {
    DATABASE_IDLE_TIMEOUT_MS: 300,
  });
  const apply = applier(hurried);
  const [hung, next] = await Promise.allSettled([
    apply(claim(() => new Promise(() => {}))),
    apply(claim(() => 1)),
  ]);
  await hurried.source.destroy();
  expect([hung, next]).toMatchObject([
    { reason: expect.any(DatabaseBusy) },
    { value: { kind: 'applied' } },
  ]);
});

test('operations that arrive together share one transaction', async () => {
  const work = async (tx) => (await tx.query('SELECT txid_current() AS id'))[0].id;
  const outcomes = await Promise.all(Array.from({ length: 50 }, () => apply(claim(work))));
  expect(new Set(outcomes.map(({ result }) => result)).size).toBe(1);
});

test('a duplicate gets the stored result, and another intent is a conflict, in a batch or after it', async () => {
  const first = claim(() => ({ answer: 42 }));
  const others = [
    { ...first, work: () => 'again' },
    { ...first, intent: 2 },
  ];
  const expected = [{ kind: 'replayed', result: { answer: 42 } }, { kind: 'conflict' }];
  expect((await Promise.all([first, ...others].map((each) => apply(each)))).slice(1)).toEqual(
    expected,
  );
  expect(await Promise.all(others.map((each) => applyElsewhere(each)))).toEqual(expected);
  expect((await apply({ ...first, scope: 'other' })).kind).toBe('applied');
});

test('rows that Postgres refuses fail their own operations, and the others run twice at most', async () => {
  const runs = Array.from({ length: 300 }, () => 0);
  const isBad = (index) => index % 70 === 3;
  const results: any[] = await Promise.allSettled(
    runs.map((_, index) =>
      apply(
        claim((tx) => {
          runs[index]!++;
          tx.insertLater(Balance, { id: 10 + index, cents: isBad(index) ? -1 : 1 });
        }),
      ),
    ),
  );
  expect(results.map(({ reason }) => reason?.driverError.detail)).toEqual(
    runs.map((_, index) =>
      isBad(index) ? `Failing row contains (${10 + index}, -1).` : undefined,
    ),
  );
  expect(await balances()).toHaveLength(3 + 295);
  expect(Math.max(...runs)).toBe(2);
});

test('a search for refused rows that runs out of time writes nothing', async () => {
  // The first five parts take 1.5 s, so the refused one answers after the search has been given up.
  await database.query(`
    CREATE SEQUENCE statement_number;
    CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
      IF nextval('statement_number') <@ int8range(2, 7) THEN PERFORM pg_sleep(0.3); END IF; RETURN NULL; END $$;
    CREATE TRIGGER slow BEFORE INSERT ON balance EXECUTE FUNCTION slow()`);
  onTestFinished(() => database.query('DROP TRIGGER slow ON balance').then(() => {}));
  const results = await Promise.allSettled(
    Array.from({ length: 25 }, (_, index) =>
      apply(
        claim((tx) => tx.insertLater(Balance, { id: 10 + index, cents: index === 24 ? -1 : 1 })),
      ),
    ),
  );
  expect(results.flatMap(({ status }, index) => (status === 'rejected' ? index : []))).toEqual([
    24,
  ]);
});

test('the rows that handlers say they will lock are locked with one statement', async () => {
  const query = vi.spyOn(database.source.logger, 'logQuery');
  onTestFinished(() => query.mockRestore());
  const lockedElsewhere = 'SELECT id FROM balance FOR UPDATE SKIP LOCKED';
  const work = (id) => async (tx) => {
    await deposits['tx.lock and a deferred update'](id, 5)(tx);
    return otherDatabase.query(lockedElsewhere);
  };
  const outcomes = await Promise.all(
    [0, 1, 2].map((id) => apply(claim(work(id), { locks: [Balance, id] }))),
  );
  expect(outcomes.map(({ result }) => result)).toEqual([[], [], []]);
  expect(await balances()).toEqual([5, 5, 5]);
  expect(query.mock.calls.filter(([sql]) => sql.includes('FOR UPDATE'))).toHaveLength(1);
});

test('handlers that share a transaction see what they would have seen alone', async () => {
  const statement = fc.record({
    kind: fc.constantFrom('insert', 'set', 'add', 'read', 'sql', 'lock', 'lock', 'lock'),
    id: fc.nat(3),
    cents: fc.nat(9),
  });
  const handlers = fc.array(fc.array(statement, { maxLength: 3 }), { maxLength: 12, size: 'max' });

  function model(script, before: Map<number, number>) {
    const [rows, reads] = [new Map(before), [] as unknown[]];
    for (const { kind, id, cents } of script) {
      if (kind === 'read' || kind === 'lock') reads.push(rows.get(id) ?? null);
      else if (kind === 'sql' && !rows.has(id)) continue;
      else if (rows.has(id) === (kind === 'insert')) return undefined;
      else rows.set(id, kind === 'add' ? rows.get(id)! + cents : cents);
    }
    return { rows, reads };
  }

  async function run(script, tx) {
    const reads: unknown[] = [];
    for (const { kind, ...row } of script) {
      const { id, cents } = row;
      if (kind === 'read') reads.push((await tx.manager.findOneBy(Balance, { id }))?.cents ?? null);
      else if (kind === 'lock') reads.push((await tx.lock(Balance, id))?.cents ?? null);
      else if (kind === 'sql') await tx.manager.update(Balance, id, { cents });
      else if (kind === 'insert') tx.insertLater(Balance, row);
      else tx.updateLater(Balance, row, kind === 'add' ? 'cents = stored.cents + given.cents' : '');
    }
    return reads;
  }

  // With one connection, transactions cannot overlap, so their commits give a single order.
  const single = new Database(
    await createDataSource({ ...config, DATABASE_POOL_SIZE: 1 }, schemas).initialize(),
  );
  onTestFinished(() => single.source.destroy());
  const apply = applier(single);
  const property = fc.asyncProperty(handlers, async (scripts) => {
    await reset();
    const [committed, failed] = [[], []] as [any[], any[]];
    await Promise.all(
      scripts.map((script) => {
        const locked = script.find(({ kind }) => kind === 'lock');
        const work = async (tx) => {
          const reads = await run(script, tx);
          tx.afterCommit(() => committed.push({ script, reads }));
        };
        const locks = locked && [Balance, locked.id];
        return apply(claim(work, { locks })).catch(() => failed.push(script));
      }),
    );
    const states = [new Map([0, 1, 2].map((id) => [id, 0]))];
    for (const { script, reads } of committed) {
      const expected = model(script, states.at(-1)!);
      expect(reads).toEqual(expected?.reads);
      states.push(expected!.rows);
    }
    expect(committed.length + failed.length).toBe(scripts.length);
    for (const script of failed) expect(states.some((rows) => !model(script, rows))).toBe(true);
    expect(await balances()).toEqual([...states.at(-1)!.values()]);
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});
