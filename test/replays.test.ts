import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { foreignOrder, parked, placed, publish } from './support/events.js';
import {
  expectChargedOnce,
  expectPaidOnce,
  ledgerOf,
  paymentBecomes,
  paymentOf,
  place,
} from './support/orders.js';
import {
  billing,
  caughtUp,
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
  // Until the checkpoint has passed a row, the outbox would notice the loss and publish it again.
  const unchecked =
    'SELECT FROM outbox_events WHERE position > (SELECT position FROM outbox_checkpoint)';
  await until(() => sql('orders', unchecked), []);
  await withAdmin(async (admin) => {
    const partitions = await admin.fetchTopicOffsets('orders.events');
    await admin.deleteTopicRecords({ topic: 'orders.events', partitions });
  });
  await stack.start('billing');

  const gaps = async () => (await billing.get('/ops/dead-letters?reason=gap')).items;
  await until(async () => (await gaps()).length > 0, true);
  const letters = await gaps();
  expect(await billing.post('/ops/dead-letters/redrive', { reason: 'gap' })).toMatchObject({
    resolved: 0,
  });
  expect((await billing.send('POST', `/ops/dead-letters/${letters[0].id}/redrive`)).status).toBe(
    409,
  );
  expect(await gaps()).toEqual(expect.arrayContaining(letters));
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
