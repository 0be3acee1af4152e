import { Partitioners } from 'kafkajs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { foreignOrder, lettersOf, placed, publish, readTopic } from './support/events.js';
import {
  expectChargedOnce,
  expectCleanAudit,
  ledgerOf,
  paymentOf,
  placeMany,
} from './support/orders.js';
import {
  billing,
  caughtUp,
  healthy,
  kafka,
  metric,
  orders,
  stack,
  unique,
  until,
} from './support/system.js';

/** All in one partition, where one transaction can hold back or interleave with another. */
const inPartition = (order) => ({ ...placed(order), partition: 0 });

async function begin() {
  const producer = kafka.producer({
    transactionalId: unique('test'),
    createPartitioner: Partitioners.DefaultPartitioner,
    retry: { retries: 20 },
  });
  await producer.connect();
  // The first transaction of a broker's life has to wait for the transaction log.
  const transaction = await vi.waitFor(() => producer.transaction(), 30_000);
  onTestFinished(async () => {
    if (transaction.isActive()) await transaction.abort();
    await producer.disconnect();
  });
  const place = async () => {
    const order = foreignOrder();
    await transaction.send({ topic: 'orders.events', messages: [inPartition(order)] });
    return order;
  };
  return { ...transaction, place };
}

async function expectUnheardOf(...some) {
  for (const order of some) {
    expect(await paymentOf(order)).toBeUndefined();
    expect((await ledgerOf(order)).charges).toEqual([]);
    expect(await lettersOf(billing, order.operationId)).toEqual([]);
  }
}

const reportSays = (name, check) =>
  until(
    async () => (await billing.get('/ops/kafka')).checks,
    expect.arrayContaining([expect.objectContaining({ name, ...check })]),
  );
const GAP = 'last stable offset gap of orders.events';

test('billing never charges for an aborted record, however transactions overlap', async () => {
  const [outer, inner, kept] = await Promise.all([begin(), begin(), begin()]);
  const aborted = [await outer.place(), await inner.place()];
  const committed = await kept.place();
  aborted.push(await inner.place(), await outer.place());
  await inner.abort();
  await kept.commit();
  await outer.abort();

  await expectChargedOnce(committed);
  await caughtUp(billing);
  await expectUnheardOf(...aborted);
});

test.for(['commit', 'abort'])('the marker of a final %s leaves no false lag', async (end) => {
  const transaction = await begin();
  await transaction.place();
  await transaction[end]();
  await until(() => metric(billing, 'kafka_last_stable_offset_gap{'), 0);
  await caughtUp(billing);
  expect(await metric(billing, 'kafka_consumer_lag{')).toBe(0);
});

test('an open transaction holds billing back, which shows as a gap and not as lag', async () => {
  const transaction = await begin();
  const [inside, behind] = [await transaction.place(), foreignOrder()];
  await publish([inPartition(behind)]);
  await caughtUp(billing);

  await reportSays(GAP, { status: 'fail', actual: '2 in partition 0' });
  expect(await metric(billing, 'kafka_last_stable_offset_gap{')).toBe(2);
  await expectUnheardOf(inside, behind);

  await transaction.commit();
  await expectChargedOnce(inside);
  await expectChargedOnce(behind);
  await reportSays(GAP, { status: 'pass', actual: '0' });
});

test("in Connect's exactly-once mode, a killed worker publishes no event twice", async () => {
  const exactlyOnce = { CONNECT_EXACTLY_ONCE_SOURCE_SUPPORT: 'enabled' };
  onTestFinished(async () => {
    await stack.stop('connect');
    await stack.start('connect');
    await healthy();
  });
  await stack.stop('connect');
  await stack.start('connect', exactlyOnce);
  await healthy();

  // Killed just after it has published, when it would otherwise not have saved its position yet.
  const customerId = unique('cus');
  const accepted = await placeMany(10, { customerId });
  await until(async () => (await paymentOf(accepted[0])) !== undefined, true);
  accepted.push(...(await placeMany(10, { customerId })));
  await stack.kill('connect');
  await reportSays('producer', { actual: expect.stringContaining('Connect does not answer') });
  await reportSays('compaction of orders.events', { status: 'pass' });
  accepted.push(...(await placeMany(10, { customerId })));
  await stack.start('connect', exactlyOnce);
  await expectCleanAudit(customerId, accepted);

  const ids = accepted.map(({ id }) => id);
  const records = (await readTopic('orders.events')).filter(({ key }) => ids.includes(String(key)));
  expect(records).toHaveLength(ids.length);
  expect(records.filter(({ batchContext }) => !batchContext.inTransaction)).toEqual([]);
  await Promise.all([caughtUp(billing), caughtUp(orders)]);
});
