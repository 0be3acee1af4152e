import kafkajs from 'kafkajs';
import { randomBytes } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import {
  foreignOrder,
  lettersOf,
  parked,
  placed,
  publish,
  record,
  retriesRunOut,
} from './support/events.js';
import { expectChargedOnce, paymentOf } from './support/orders.js';
import {
  billing,
  caughtUp,
  healthy,
  metric,
  orders,
  sql,
  stack,
  until,
  withAdmin,
} from './support/system.js';

const withHeaders = (order, headers) => ({
  ...placed(order),
  headers: { ...placed(order).headers, ...headers },
});
const onPartition0 = (records) => records.map((each) => ({ ...each, partition: 0 }));

test.for([
  ['not JSON', (order) => ({ ...placed(order), value: '{"orderId":\0' }), 'not JSON'],
  [
    'not UTF-8',
    (order) => ({
      ...placed(order),
      key: Buffer.from([0, 255]),
      value: Buffer.from([0xff, 0xfe, 0]),
    }),
    'UTF-8',
  ],
  ['null', (order) => ({ ...placed(order), key: null, value: null }), 'null'],
  ['huge', (order) => ({ ...placed(order), value: randomBytes(900_000) }), 'not JSON'],
  [
    'deeply nested',
    (order) => ({ ...placed(order), value: `${'['.repeat(1e5)}${']'.repeat(1e5)}` }),
    'expected object',
  ],
  ['without headers', (order) => ({ ...placed(order), headers: {} }), 'ce_id'],
  [
    'with two types',
    (order) => withHeaders(order, { ce_type: ['order.placed', 'x'], 'a\0': 'b', constructor: 'c' }),
    'ce_type',
  ],
  [
    'with a long operation ID',
    (order) => withHeaders(order, { ce_operationid: 'x'.repeat(129) }),
    'ce_operationid',
  ],
  [
    'with NUL in its operation ID',
    (order) => withHeaders(order, { ce_operationid: 'a\0' }),
    'ce_operationid',
  ],
  [
    'from the future',
    (order) => withHeaders(order, { ce_operationtime: '2999-01-01T00:00:00Z' }),
    'future',
  ],
  [
    'from the year 0',
    (order) => withHeaders(order, { ce_operationtime: '0000-01-01T00:00:00Z' }),
    'ce_operationtime',
  ],
  ['with NUL in a field', (order) => placed(order, { customerId: 'a\0' }), 'customerId'],
  ['with half a character', (order) => placed(order, { customerId: '\ud800' }), 'customerId'],
  ['with an overflow', (order) => placed(order, { amount: 1e30 }), 'amount'],
] as const)(
  'a record that is %s is parked with its bytes, and the partition moves on',
  async ([, make, cause]) => {
    const [bad, next] = [make(foreignOrder()), foreignOrder()];
    const [{ baseOffset }] = await publish(onPartition0([bad, placed(next)]));
    await expectChargedOnce(next);
    const find = async () =>
      (await billing.get('/ops/dead-letters?reason=invalid&limit=3')).items.find(
        ({ occurrence }) => occurrence.partition === 0 && occurrence.offset === baseOffset,
      );
    await until(find, expect.objectContaining({ error: expect.stringContaining(cause) }));
    const { id, original } = await find();
    const base64 = (bytes) => bytes && Buffer.from(bytes).toString('base64');
    expect(original).toMatchObject({ key: base64(bad.key), value: base64(bad.value) });
    expect(original.headers).toHaveLength(Object.values(bad.headers).flat().length);
    expect(await billing.post(`/ops/dead-letters/${id}/discard`, { note: 'Junk' })).toMatchObject({
      status: 'discarded',
      note: 'Junk',
    });
  },
);

test('an event of a type with no handler is counted and passed over', async () => {
  const [order, before] = [foreignOrder(), await metric(billing, 'inbox_ignored_events_total')];
  await publish([record('order.admired', order, {})]);
  await until(async () => (await metric(billing, 'inbox_ignored_events_total')) > before, true);
  expect(await lettersOf(billing, order.operationId)).toEqual([]);
});

test('an outcome for an unknown order is parked', async () => {
  for (const order of [foreignOrder(), foreignOrder({ id: 'not-a-uuid' })]) {
    const payload = { orderId: order.id, customerId: 'c', amount: 1, currency: 'EUR' };
    await publish([record('payment.succeeded', order, payload)], 'payments.events');
    expect(await parked(orders, order.operationId)).toMatchObject({
      reason: 'invalid',
      error: expect.stringContaining(order.id),
    });
  }
});

test.for(['gzip', 'snappy', 'lz4', 'zstd'])(
  'a batch that the broker compressed with %s is applied',
  async (codec) => {
    const type = kafkajs.ConfigResourceTypes.TOPIC;
    const configure = (configEntries) =>
      withAdmin((admin) =>
        admin.alterConfigs({ resources: [{ type, name: 'orders.events', configEntries }] }),
      );
    onTestFinished(() => configure([]));
    await configure([{ name: 'compression.type', value: codec }]);
    const resources = [{ type, name: 'orders.events', configNames: ['compression.type'] }];
    await until(
      async () =>
        (await withAdmin((admin) => admin.describeConfigs({ resources }))).resources[0]
          .configEntries[0].configValue,
      codec,
    );
    const some = Array.from({ length: 3 }, () => foreignOrder());
    await publish(
      onPartition0(some.map((order) => placed(order, { padding: 'abc'.repeat(40_000) }))),
    );
    for (const order of some) await expectChargedOnce(order);
  },
);

test('a handler that throws for an hour is parked as failed, and a redrive after the fix applies it once', async () => {
  const [first, second, before, after] = Array.from({ length: 4 }, () => foreignOrder());
  const mend = () => sql('billing', 'ALTER TABLE payments DROP CONSTRAINT IF EXISTS bug');
  onTestFinished(mend);
  await sql(
    'billing',
    `ALTER TABLE payments ADD CONSTRAINT bug CHECK (order_id NOT IN ('${first.id}', '${second.id}')) NOT VALID`,
  );
  await publish(onPartition0([before, first, second, after].map((order) => placed(order))));
  const letter = await retriesRunOut(first.operationId);
  await retriesRunOut(second.operationId);
  expect(letter).toMatchObject({ reason: 'failed', error: expect.stringContaining('"bug"') });
  expect((await billing.get('/ops/dead-letters/counts')).failed).toBeGreaterThanOrEqual(2);
  for (const order of [before, after]) await expectChargedOnce(order);
  const redrive = () => billing.send('POST', `/ops/dead-letters/${letter.id}/redrive`);
  expect((await redrive()).status).toBe(409);

  await mend();
  for (const reply of await Promise.all([redrive(), redrive()]))
    expect(reply.body.status).toBe('redriven');
  expect(
    await billing.post('/ops/dead-letters/redrive', {
      reason: 'failed',
      operationId: second.operationId,
    }),
  ).toEqual({ matched: 1, resolved: 1 });
  for (const order of [first, second]) await expectChargedOnce(order);
});

test('a record that kills the process is parked as failed, and its neighbours are applied', async () => {
  const [before, killer, after] = Array.from({ length: 3 }, () => foreignOrder());
  await caughtUp(billing);
  await stack.stop('billing');
  await publish(onPartition0([before, killer, after].map((order) => placed(order))));
  const bug = new URL('support/fatal-bug.mjs', import.meta.url).href;
  await stack.launch('billing', { NODE_OPTIONS: `--import=${bug}`, FATAL_ORDER: killer.id });
  const letter = await parked(billing, killer.operationId, 1, 120_000);
  expect(letter).toMatchObject({ reason: 'failed', error: expect.stringContaining('died') });
  for (const order of [before, after]) await expectChargedOnce(order);
  expect(await paymentOf(killer)).toBeUndefined();

  await stack.stop('billing');
  await stack.start('billing');
  await billing.post(`/ops/dead-letters/${letter.id}/redrive`);
  await expectChargedOnce(killer);
  await healthy();
});

test('a bulk discard needs a filter, and touches only what it matches', async () => {
  const [one, other] = [foreignOrder(), foreignOrder()];
  await publish([one, one, other].map((order) => placed(order, { amount: 0 })));
  await parked(billing, one.operationId, 2);
  for (const body of [{}, { operationID: one.operationId }]) {
    expect((await billing.send('POST', '/ops/dead-letters/discard', { body })).status).toBe(400);
  }
  expect(await billing.post('/ops/dead-letters/discard', { operationId: one.operationId })).toEqual(
    { matched: 2, resolved: 2 },
  );
  await parked(billing, one.operationId, 0);
  await parked(billing, other.operationId, 1);
});
