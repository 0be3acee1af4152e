import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { foreignOrder, lettersOf, parked, placed, publish } from './support/events.js';
import {
  balancesOf,
  expectChargedOnce,
  expectPaidOnce,
  ledgerOf,
  paymentBecomes,
  place,
} from './support/orders.js';
import {
  billing,
  caughtUp,
  control,
  metric,
  orders,
  startReplica,
  until,
  withAdmin,
} from './support/system.js';

test('one operation, under many event IDs, on every partition, to two processes, has one effect', async () => {
  const replica = await startReplica('billing');
  await until(
    async () => (await withAdmin((admin) => admin.describeGroups(['billing']))).groups[0],
    expect.objectContaining({ state: 'Stable', members: [expect.anything(), expect.anything()] }),
  );
  const some = Array.from({ length: 20 }, () => foreignOrder());
  await publish(
    some.flatMap((order) =>
      [0, 1, 2, 3, 4, 5].map((partition) => ({ ...placed(order), partition })),
    ),
  );
  await caughtUp(billing);
  for (const order of some) {
    await expectChargedOnce(order);
    expect(await lettersOf(billing, order.operationId)).toEqual([]);
  }
  expect(await metric(replica, 'inbox_operations_total')).toBeGreaterThanOrEqual(60);
});

test('key order, letter case and added fields do not make a duplicate a conflict', async () => {
  const order = foreignOrder();
  const first = placed(order);
  const reversed = Object.entries({
    ...JSON.parse(first.value),
    currency: 'eur',
    note: 'new',
  }).reverse();
  await publish([
    first,
    { ...placed(order), value: JSON.stringify(Object.fromEntries(reversed), null, 2) },
  ]);
  await caughtUp(billing);
  await expectChargedOnce(order);
  expect(await lettersOf(billing, order.operationId)).toEqual([]);
});

test.for([
  ['pending', 'pm_ok', 1],
  ['succeeded', 'pm_ok', 1],
  ['declined', 'pm_declined', 0],
] as const)(
  'another amount is a conflict while the first is %s',
  async ([status, paymentMethod, charges]) => {
    if (status === 'pending') await control({ latencyMs: 2500 });
    const order = await place({ paymentMethod });
    await paymentBecomes(order, status);
    await publish([placed(order, { amount: 9900 })]);
    const letter = await parked(billing, order.operationId);
    expect(letter).toMatchObject({
      reason: 'conflict',
      key: order.id,
      occurrence: { topic: 'orders.events' },
    });
    await paymentBecomes(order, status);

    const payment = await paymentBecomes(order, charges ? 'succeeded' : 'declined');
    expect((await ledgerOf(order)).charges.map(({ amount }) => amount)).toEqual(
      charges ? [2500] : [],
    );
    expect(await balancesOf(order)).toEqual([
      { currency: 'EUR', invoiced: 2500 * charges, paid: 2500 * charges },
    ]);
    expect(await billing.get(`/ops/operations/${order.operationId}`)).toMatchObject({
      fingerprint: expect.stringMatching(/^[\da-f]{64}$/),
      result: { paymentId: payment.id },
      conflicts: [{ id: letter.id }],
    });
    expect((await billing.send('POST', `/ops/dead-letters/${letter.id}/redrive`)).status).toBe(409);
  },
);

test('a second operation that would charge the same order is a conflict', async () => {
  const order = await place();
  await expectPaidOnce(order);
  const operationId = randomUUID();
  await publish([placed({ ...order, operationId })]);
  expect(await parked(billing, operationId)).toMatchObject({ reason: 'conflict' });
  await expectPaidOnce(order);
});

test('a republished event keeps its ID, and is a replay', async () => {
  const order = await place();
  await expectPaidOnce(order);
  const rows = async () =>
    (await orders.get(`/ops/outbox?aggregateId=${order.id}`)).items.map(({ eventId }) => eventId);
  const replays = () =>
    metric(billing, 'inbox_operations_total{scope="billing.charge",outcome="replayed"}');
  const [eventIds, before] = [await rows(), await replays()];
  expect(await orders.post('/ops/outbox/republish', { aggregateId: order.id })).toEqual({
    republished: 1,
  });
  await until(async () => (await replays()) > before, true);
  expect(await rows()).toEqual(eventIds);
  await expectPaidOnce(order);
});
