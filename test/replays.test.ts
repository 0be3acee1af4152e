import { execa } from 'execa';
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { postgresUrl } from '../tools/stack/clients.js';
import { binariesOf } from '../tools/stack/prerequisites.js';
import { foreignOrder, lettersOf, parked, placed, publish } from './support/events.js';
import {
  balancesOf,
  cancel,
  expectChargedOnce,
  expectPaidOnce,
  ledgerOf,
  paymentBecomes,
  paymentOf,
  place,
  statusOf,
} from './support/orders.js';
import {
  billing,
  caughtUp,
  connector,
  control,
  healthy,
  metric,
  orders,
  provider,
  sql,
  stack,
  startReplica,
  until,
  withAdmin,
} from './support/system.js';

const daysAgo = (days) => new Date(Date.now() - days * 86_400_000).toISOString();
const expireKeys = (order) => provider.post('/control/expire-keys', { reference: order.id });
const replays = (name, order) =>
  stack
    .process(name)
    .output()
    .split('\n')
    .filter((line) => line.includes(order.operationId) && line.includes('replayed')).length;
const chargeElsewhere = (order, amount = order.total) =>
  provider.post(
    '/v1/charges',
    { amount, currency: 'EUR', paymentMethod: 'pm_ok', reference: order.id },
    randomUUID(),
  );

test('a rewind reaches every replica, and charges nothing again, even with the keys expired', async () => {
  await startReplica('billing');
  const since = new Date().toISOString();
  const some = Array.from({ length: 6 }, () => foreignOrder());
  await publish(some.map((order, partition) => ({ ...placed(order), partition })));
  for (const order of some) await expectChargedOnce(order).then(() => expireKeys(order));
  await caughtUp(billing);

  await billing.post('/ops/consumer/rewind', { to: since });
  await until(
    () => some.every((order) => replays('billing', order) + replays('billing-2', order) > 0),
    true,
  );
  await caughtUp(billing);
  for (const order of some) await expectChargedOnce(order);
});

test('a group whose offsets have expired starts at the beginning, and skips nothing', async () => {
  const before = await place();
  await expectPaidOnce(before);
  await stack.stop('billing');
  const meanwhile = foreignOrder();
  await publish([placed(meanwhile)]);
  await withAdmin((admin) => admin.deleteGroups(['billing']));
  await stack.start('billing');
  await caughtUp(billing);
  expect(replays('billing', before)).toBeGreaterThan(0);
  await expectPaidOnce(before);
  await expectChargedOnce(meanwhile);
});

test('records that the broker lost raise the alarm, and a republish bills the gap once', async () => {
  const before = await place();
  await expectPaidOnce(before);
  await caughtUp(billing);
  await stack.stop('billing');
  const ends = () => withAdmin((admin) => admin.fetchTopicOffsets('orders.events'));
  const total = async () => (await ends()).reduce((sum, { high }) => sum + Number(high), 0);
  const published = await total();
  const lost = await place();
  await until(async () => (await total()) > published, true);
  await withAdmin(async (admin) => {
    const partitions = await admin.fetchTopicOffsets('orders.events');
    await admin.deleteTopicRecords({ topic: 'orders.events', partitions });
  });
  await stack.start('billing');

  const gaps = async () =>
    (await billing.get('/ops/dead-letters?reason=expired')).items.filter(({ error }) =>
      error.includes('left the log'),
    );
  await until(async () => (await gaps()).length > 0, true);
  await healthy();
  expect(await paymentOf(lost)).toBeUndefined();
  const age = (Date.now() - Date.parse(lost.createdAt)) / 1000;
  expect(await metric(orders, 'orders_oldest_pending_seconds')).toBeGreaterThanOrEqual(age);

  await orders.post('/ops/outbox/republish', { since: before.createdAt });
  await expectPaidOnce(lost, before);
});

test('past the key window a charge is adopted if it matches, and none is ever sent', async () => {
  await control({ lookupLagMs: 0 });
  const [charged, uncharged, other, twice] = Array.from({ length: 4 }, () =>
    foreignOrder({ createdAt: daysAgo(2) }),
  );
  await Promise.all([
    chargeElsewhere(charged),
    chargeElsewhere(other, 1),
    chargeElsewhere(twice),
    chargeElsewhere(twice),
  ]);
  await publish([charged, uncharged, other, twice].map((order) => placed(order)));
  await expectChargedOnce(charged);
  for (const [order, charges] of [
    [uncharged, 0],
    [other, 1],
    [twice, 2],
  ]) {
    await paymentBecomes(order, 'needs_review');
    expect((await ledgerOf(order)).charges).toHaveLength(charges as number);
  }
});

test('an operation from before the pruning horizon is parked as expired, until overridden', async () => {
  await control({ lookupLagMs: 0 });
  const [pruned, unseen] = [
    foreignOrder({ createdAt: daysAgo(100) }),
    foreignOrder({ createdAt: daysAgo(101) }),
  ];
  await Promise.all([chargeElsewhere(pruned), chargeElsewhere(unseen)]);
  await publish([placed(pruned)]);
  await expectChargedOnce(pruned);
  await until(
    async () => (await billing.send('GET', `/ops/operations/${pruned.operationId}`)).status,
    404,
  );

  await publish([placed(pruned), placed(unseen)]);
  expect(await parked(billing, pruned.operationId)).toMatchObject({ reason: 'expired' });
  await expectChargedOnce(pruned);
  const redrive = `/ops/dead-letters/${(await parked(billing, unseen.operationId)).id}/redrive`;
  expect(await billing.send('POST', redrive)).toMatchObject({
    status: 409,
    body: { detail: expect.stringContaining('override') },
  });
  expect(await billing.post(redrive, { override: 'Never billed' })).toMatchObject({
    status: 'redriven',
    note: 'Never billed',
  });
  await expectChargedOnce(unseen);
});

test('after a restore from an older backup, one rewind brings every order to its true state', async () => {
  const run = async (tool, ...args) => execa(join(await binariesOf('postgres'), tool), args);
  const backup = join(stack.directory, 'billing.dump');
  const since = new Date().toISOString();
  const [settled, cancelledLater] = [await place(), await place()];
  await expectPaidOnce(settled, cancelledLater);
  // The backup holds this payment as pending.
  await control({ latencyMs: 1500 });
  const inFlight = await place();
  await paymentBecomes(inFlight, 'pending');
  await run('pg_dump', '--format=custom', `--file=${backup}`, postgresUrl(stack, 'billing'));
  await control({ latencyMs: 0 });
  const [paid, refunded, declined] = [
    await place(),
    await place(),
    await place({ paymentMethod: 'pm_declined' }),
  ];
  await expectPaidOnce(inFlight, paid, refunded);
  await Promise.all([cancel(cancelledLater), cancel(refunded)]);
  await until(
    () => Promise.all([cancelledLater, refunded, declined].map(statusOf)),
    ['cancelled', 'cancelled', 'declined'],
  );
  await until(
    async () => (await provider.get(`/v1/refunds?reference=${refunded.id}`)).items.length,
    1,
  );
  await caughtUp(billing);

  await stack.stop('billing');
  await connector('PUT', 'stop', 'billing');
  await until(() => sql('postgres', 'DROP DATABASE billing WITH (FORCE)'), []);
  await run('pg_restore', '--create', `--dbname=${postgresUrl(stack)}`, backup);
  await Promise.all([settled, cancelledLater, inFlight, paid, refunded].map(expireKeys));
  await connector('PUT', 'resume', 'billing');
  await stack.start('billing');
  expect(await paymentOf(paid)).toBeUndefined();

  await billing.post('/ops/consumer/rewind', { to: since });
  await caughtUp(billing);
  await expectPaidOnce(settled, inFlight, paid);
  await paymentBecomes(declined, 'declined');
  for (const order of [cancelledLater, refunded]) {
    await paymentBecomes(order, 'refunded');
    expect(await ledgerOf(order)).toMatchObject({
      charges: [{ amount: 2500 }],
      refunds: [{ amount: 2500 }],
    });
    expect(await balancesOf(order)).toEqual([{ currency: 'EUR', invoiced: 0, paid: 0 }]);
  }
  // Billing announces those outcomes again, and they are duplicates, not conflicts.
  await expectPaidOnce(await place());
  await until(() => replays('orders', paid) > 0, true);
  expect(await lettersOf(orders, `${paid.operationId}:succeeded`)).toEqual([]);
  expect(await statusOf(refunded)).toBe('cancelled');
});
