import { DatabaseSettings, migrate } from '@app/database';
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { emptyDatabase } from '../../../test/support/database.js';
import { startEffects, succeed, until } from '../../../test/support/effects.js';
import { runSql } from '../../../tools/stack/clients.js';
import { effectsSchema, ProviderUnavailable } from './index.js';

const ids = (count) => Array.from({ length: count }, (_, id) => `${id}`);

test.for([
  [[{}], undefined, 'provide: EffectObserver'],
  [[{ name: 'a' }, { name: 'b' }], {}, 'a and b would get "email"'],
  [[{ kinds: ['label'] }], {}, 'No provider would get "email"'],
  [[{ kinds: ['a'] }, { kinds: ['b'] }], undefined, 'Two providers have the name'],
] as const)('a service with providers %j refuses to start', async ([providers, observer, why]) => {
  await expect(startEffects([...providers], observer)).rejects.toThrow(why);
});

test('each provider gets its own kinds, and one that is down holds up no other', async () => {
  const got = { mailer: new Set(), carrier: new Set(), observer: new Set() };
  const { start, count, api } = await startEffects(
    [
      { name: 'mailer', send: (call) => (got.mailer.add(call.request.kind), succeed(call)) },
      {
        name: 'carrier',
        kinds: ['label'],
        async send({ request }) {
          got.carrier.add(request.kind);
          throw new ProviderUnavailable('429', 60_000);
        },
      },
    ],
    { onEffectChange: (_tx, _before, { request }) => void got.observer.add(request.kind) },
  );
  await start('label', ...ids(10));
  const down = async () => Object.keys((await api.send('GET', '/health/pipeline')).body.error);
  await until(
    async () => (await down()).filter((name) => name.startsWith('effects')),
    ['effects (carrier)'],
  );
  await start('email', ...ids(10));
  await until(() => count(`status = 'succeeded'`), 10);
  expect(Object.values(got).map((kinds) => [...kinds])).toEqual([['email'], ['label'], ['email']]);
  await expect(start('sms', '1')).rejects.toThrow('"sms"');
});

test('two equal requests do not adopt one receipt', async () => {
  const made: object[] = [];
  const lost = new Set(['email:2']);
  async function send(call) {
    if (lost.delete(call.reference)) throw new Error('The request was lost');
    const answer = await succeed(call);
    made.push(answer.receipt);
    return answer;
  }
  const { start, count, database } = await startEffects([{ send, search: async () => made }], {});
  for (const id of [1, 2]) {
    await start('email', `${id}`);
    await until(() => count(`status = 'succeeded'`), id);
  }
  expect(await database.query(`SELECT DISTINCT receipt->>'id' FROM external_effects`)).toHaveLength(
    2,
  );
});

test("an async observer's write commits with the outcome, which has the adapter's own fields", async () => {
  const send = async (call) => ({
    kind: 'succeeded',
    receipt: { ...(await succeed(call)).receipt, to: 'Ada' },
  });
  const { database, start, count } = await startEffects([{ send }], {
    async onEffectChange(tx, _before, { receipt }) {
      await sleep(50);
      await tx.query('INSERT INTO seen VALUES ($1)', [receipt.to]);
    },
  });
  await database.query('CREATE TABLE seen (name text)');
  await start('email', '1');
  await until(() => count(`status = 'succeeded'`), 1);
  expect(await database.query('SELECT name FROM seen')).toEqual([{ name: 'Ada' }]);
});

test("an adapter's state outlives an attempt, and an approval starts without it", async () => {
  const seen: unknown[] = [];
  async function send(call) {
    seen.push(call.state);
    if (seen.length === 3) return succeed(call);
    if (call.state) return { kind: 'rejected', detail: 'No such address' };
    await call.save({ draft: 7 });
    throw new Error('The reply was lost');
  }
  const { start, count, api } = await startEffects([{ send }], {});
  await start('email', 'a/b');
  await until(() => count(`status = 'review'`), 1);

  const { items } = await api.get('/ops/effects?status=review&kind=email');
  expect(items).toMatchObject([{ id: 'email:a/b', attempts: [{}, { detail: 'No such address' }] }]);
  expect(items[0]).not.toHaveProperty('state');
  expect((await api.get('/ops/effects?kind=label')).items).toEqual([]);
  const metrics = await api.get('/metrics');
  expect(metrics).toContain('effects_open{kind="email",status="review"} 1');
  expect(metrics).toContain('effects_oldest_unknown_seconds{kind="email"} 0');

  const path = `/ops/effects/${encodeURIComponent(items[0].id)}`;
  const approve = (key) =>
    api.send('POST', `${path}/resolve`, { key, body: { action: 'approve', reason: 'Corrected' } });
  expect([await approve('k'), await approve('k')]).toMatchObject([
    { status: 202 },
    { status: 202 },
  ]);
  await until(() => count(`status = 'succeeded'`), 1);
  expect(seen).toEqual([undefined, { draft: 7 }, undefined]);
  expect((await api.get(path)).decisions).toMatchObject([
    { action: 'approve', reason: 'Corrected' },
  ]);
  expect((await approve(randomUUID())).status).toBe(409);
});

test('undoing twice makes one undo, and undoing what was never started makes none', async () => {
  const { start, count, database, effects } = await startEffects([{}], {
    kinds: ['email', 'recall'],
    undoRequest: (_request, { id }) => ({ kind: 'recall', id }),
  });
  await start('email', '1');
  await until(() => count(`status = 'succeeded'`), 1);
  const undo = (id) =>
    database.transaction((tx) => effects.undo(tx, 'email', id, { id: 'x', time: new Date() }));
  expect(await Promise.all(['1', '1', '2'].map(undo))).toEqual([true, true, false]);
  await until(() => count(`status = 'succeeded'`), 2);
  expect(await count(`id LIKE 'recall:%'`)).toBe(1);
});

test('the sweep goes on from its stored cursor, page by page', async () => {
  vi.stubEnv('PROVIDER_SWEEP_MS', '50');
  const events: object[] = [];
  const [cursors, done] = [new Set(), new Set()];
  const provider = {
    send: async ({ reference }) => ({ kind: 'accepted', id: reference }),
    retrieve: (call, id) => (done.has(id) ? succeed(call) : { kind: 'accepted', id }),
    async listEvents(cursor = '0') {
      cursors.add(cursor);
      const hints = events.slice(+cursor, +cursor + 2);
      return { hints, cursor: `${+cursor + hints.length}`, hasMore: hints.length === 2 };
    },
  };
  const { start, count, database } = await startEffects([provider], {});
  await start('email', ...ids(5));
  await until(() => count(`status = 'accepted'`), 5);
  for (const id of ids(5).map((each) => `email:${each}`)) {
    done.add(id);
    events.push({ eventId: id, reference: id, objectId: id, succeeded: true });
  }
  await until(() => count(`status = 'succeeded'`), 5);
  await until(() => [...cursors], ['0', '2', '4', '5']);
  expect(await database.query('SELECT cursor FROM provider_cursors')).toEqual([{ cursor: '5' }]);
});

test('an event that comes before its effect, as after a restore, is not lost', async () => {
  vi.stubEnv('PROVIDER_SWEEP_MS', '50');
  const hint = { eventId: 'e', reference: 'email:1', objectId: 'forgotten', succeeded: true };
  const { start, database } = await startEffects(
    [
      {
        retrieve: (call, key) => succeed({ ...call, key }),
        listEvents: async (cursor) => ({
          hints: cursor ? [] : [hint],
          cursor: 'e',
          hasMore: false,
        }),
      },
    ],
    {},
  );
  await until(() => database.query('SELECT cursor FROM provider_cursors'), [{ cursor: 'e' }]);
  await start('email', '1');
  await until(
    () => database.query(`SELECT surplus->0->>'id' AS surplus FROM external_effects`),
    [{ surplus: 'forgotten' }],
  );
});

test('when only sending is down, retries slow to one at a time, and all finish afterwards', async () => {
  let [isDown, sends] = [true, 0];
  const send = (call) => (sends++, isDown ? Promise.reject(new Error('502')) : succeed(call));
  const { start, count } = await startEffects([{ send }], {});
  await start('email', ...ids(200));
  await until(() => count('failing'), 200);
  // Each effect's own back-off would have let it try again by now.
  await until(
    () => count(`due_at < now() - interval '1 s'`).then((overdue) => overdue > 150),
    true,
  );
  expect(sends).toBeLessThan(3 * 200 + 40);
  isDown = false;
  await until(() => count(`status = 'succeeded'`), 200);
});

test('effects stored under the first schema finish', async () => {
  const url = await emptyDatabase();
  const first = { entities: [], migrations: effectsSchema.migrations.slice(0, 1) };
  await migrate(new DatabaseSettings({ DATABASE_URL: url }), [first]);
  await runSql(
    url,
    `INSERT INTO external_effects (id, operation_id, request, authorised_at, status, goal, sealed, version)
     SELECT 'email:' || id, id, '{"kind": "email"}', now(), status, goal, sealed, version FROM (VALUES
       ('1', 'pending', 'perform', false, 0), ('2', 'unknown', 'perform', false, 3),
       ('3', 'unknown', 'renew', true, 5), ('4', 'unknown', 'abort', false, 2),
       ('5', 'unknown', 'perform', true, 4)) AS old (id, status, goal, sealed, version)`,
  );
  const { database } = await startEffects([{}], {}, url);
  await until(
    () => database.query(`SELECT string_agg(status, ' ' ORDER BY id) AS all FROM external_effects`),
    [{ all: 'succeeded succeeded succeeded aborted review' }],
  );
});
