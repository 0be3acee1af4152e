import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { expect, onTestFinished, test } from 'vitest';
import { postgresUrl } from '../tools/stack/clients.js';
import { foreignOrder, placed, publish } from './support/events.js';
import { expectCleanAudit, expectPaidOnce, paymentOf, place, placeMany } from './support/orders.js';
import { relayToProvider } from './support/provider.js';
import {
  billing,
  control,
  healthy,
  metric,
  pipeline,
  provider,
  sql,
  stack,
  startReplica,
  unique,
  until,
} from './support/system.js';

const attempts = (outcome = '') => metric(billing, `effect_attempts_total{outcome="${outcome}`);
const heldBack = { status: 503, down: expect.objectContaining({ effects: expect.anything() }) };

test('a provider that is down gets probes, not a storm, and the backlog drains when it returns', async () => {
  await stack.kill('provider');
  const [customerId, before] = [unique('cus'), await attempts()];
  const accepted = await placeMany(900, { customerId });
  await until(() => pipeline(billing), heldBack);
  // At most one full set of attempts was running when billing noticed. The rest are probes.
  const noticed = await attempts();
  await until(async () => (await attempts()) >= noticed + 2, true);
  expect((await attempts()) - before).toBeLessThan(512 + 40);

  await stack.start('provider');
  await expectCleanAudit(customerId, accepted);
});

test('a rate limit is waited out, as Retry-After asks', async () => {
  await control({ rateLimitPerSecond: 60 });
  const [customerId, before] = [unique('cus'), await attempts('unavailable')];
  await expectCleanAudit(customerId, await placeMany(100, { customerId }));
  const refused = (await attempts('unavailable')) - before;
  expect(refused).toBeGreaterThan(0);
  expect(refused).toBeLessThan(300);
});

test('a slow provider is given a bounded number of calls at once', async () => {
  await control({ latencyMs: 3000 });
  const customerId = unique('cus');
  const accepted = await placeMany(700, { customerId });
  const leased = `SELECT count(*) FILTER (WHERE version = 1)::int AS running, count(*)::int AS open
    FROM external_effects WHERE due_at IS NOT NULL AND request->>'customerId' = $1`;
  let most = 0;
  await until(async () => {
    const [{ running, open }] = await sql('billing', leased, [customerId]);
    most = Math.max(most, running);
    return most > 0 && open;
  }, 0);
  expect(most).toBeGreaterThan(256);
  expect(most).toBeLessThanOrEqual(512);
  await expectCleanAudit(customerId, accepted);
});

test('one payment that hangs holds up no other', async () => {
  const hanging = await place({ paymentMethod: 'pm_slow' });
  await expectPaidOnce(...(await placeMany(12)));
  expect((await provider.get(`/control/ledger?reference=${hanging.id}`)).charges).toEqual([]);
  expect(['pending', 'unknown']).toContain((await paymentOf(hanging)).status);
});

test('200 payments that always get a 502 pause no calls, and are paid once they stop failing', async () => {
  onTestFinished(() => provider.post('/control/repair-gateway'));
  await healthy(billing);
  const customerId = unique('cus');
  const broken = await placeMany(200, { customerId, paymentMethod: 'pm_always_bad_gateway' });
  const failing = `SELECT FROM external_effects WHERE failing AND request->>'customerId' = $1`;
  const causes = new Set();
  await until(
    async () => {
      causes.add((await pipeline(billing)).down.effects?.message);
      return (await sql('billing', failing, [customerId])).length;
    },
    200,
    20_000,
  );
  expect([...causes]).toEqual([undefined]);
  await expectPaidOnce(await place(), await place({ paymentMethod: 'pm_reply_lost' }));

  await provider.post('/control/repair-gateway');
  await expectCleanAudit(customerId, broken);
});

test.for([
  ['payment', 'SELECT FROM payments WHERE operation_id = $1 FOR UPDATE'],
  ['effect', 'SELECT FROM external_effects WHERE operation_id = $1 FOR UPDATE'],
])('a locked %s row delays the recording of that payment only', async ([, lock]) => {
  await control({ latencyMs: 1000 });
  const holder = new pg.Client(postgresUrl(stack, 'billing'));
  await holder.connect();
  onTestFinished(() => holder.end());
  const [locked, ...others] = await placeMany(20);
  const leased = 'SELECT version FROM external_effects WHERE operation_id = $1';
  await until(() => sql('billing', leased, [locked.operationId]), [{ version: 1 }]);
  await holder.query('BEGIN');
  await holder.query(lock!, [locked.operationId]);

  // All payments share the recording transaction, so it must not sit out the 2 s lock timeout.
  const blocked = `SELECT FROM pg_stat_activity
    WHERE datname = 'billing' AND wait_event_type = 'Lock' AND query_start < now() - interval '1 s'`;
  let timesBlocked = 0;
  await until(
    async () => {
      timesBlocked += (await sql('billing', blocked)).length;
      return Promise.all(others.map(async (order) => (await paymentOf(order))?.status));
    },
    others.map(() => 'succeeded'),
  );
  expect(timesBlocked).toBe(0);
  expect((await paymentOf(locked)).status).toBe('pending');
  await holder.query('COMMIT');
  await expectPaidOnce(locked);
  // Every result was recorded from the attempt that got it, and none had to be looked up.
  for (const order of [locked, ...others])
    expect((await paymentOf(order)).attempts).toMatchObject([{ calls: ['send'] }]);
});

test('an attempt whose every call takes most of the timeout keeps its lease and finishes', async () => {
  const PROVIDER_URL = await relayToProvider((_body, forward) => sleep(1200).then(forward));
  await stack.stop('billing');
  onTestFinished(() => stack.start('billing'));
  const replica = await startReplica('billing', { PROVIDER_URL, PROVIDER_TIMEOUT_MS: '1500' });
  // It is older than the process, so the attempt looks and searches first, and outlasts one lease.
  const createdAt = new Date(Date.now() - 600_000).toISOString();
  const order = foreignOrder({ createdAt, paymentMethod: 'pm_declined' });
  await publish([placed(order)]);
  await until(
    async () => (await replica.get(`/payments?orderId=${order.id}`)).items[0]?.status,
    'declined',
  );
  const effect = 'SELECT version, attempts FROM external_effects WHERE operation_id = $1';
  expect(await sql('billing', effect, [order.operationId])).toMatchObject([
    { version: 2, attempts: [{ calls: ['lookup', 'search', 'send'] }] },
  ]);
});
