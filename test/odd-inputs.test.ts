import { randomUUID } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { apiOf } from '../tools/stack/clients.js';
import { foreignOrder, lettersOf, parked, placed, publish, waitingOf } from './support/events.js';
import {
  balancesOf,
  expectChargedOnce,
  expectPaidOnce,
  orderBody,
  paymentOf,
  place,
} from './support/orders.js';
import {
  billing,
  caughtUp,
  healthy,
  metric,
  orders,
  pipeline,
  sql,
  stack,
  until,
} from './support/system.js';

const withHeaders = (order, change) => {
  const record = placed(order);
  return { ...record, headers: { ...record.headers, ...change(record.headers) } };
};

test.concurrent(
  'a key that is sent twice in one request is one key, unless its values differ',
  async () => {
    const [body, key] = [orderBody(), randomUUID()];
    const send = (value) =>
      orders.send('POST', '/orders', { body, headers: { 'idempotency-key': value } });
    const replies: any[] = [];
    for (const value of [[key, key], key, `${key}, ${key}`, [`"${key}"`, key], key.toUpperCase()]) {
      replies.push(await send(value));
    }
    expect(replies.map(({ status, body }) => [status, body.id])).toEqual(
      Array(5).fill([201, replies[0].body.id]),
    );
    expect(await send([randomUUID(), randomUUID()])).toMatchObject({
      status: 400,
      body: { detail: expect.stringContaining('two different values') },
    });
    expect((await orders.get(`/orders?customerId=${body.customerId}`)).items).toHaveLength(1);
  },
);

test.concurrent('a UUID is one ID in either case, in every event and on every route', async () => {
  const order = await place({ customerId: randomUUID() });
  await expectPaidOnce(order);
  const [id, operationId, customerId] = [order.id, order.operationId, order.customerId].map(
    (each) => each.toUpperCase(),
  );
  const loud = { ...order, id, operationId, customerId };
  const secondOperation = randomUUID();
  await publish([placed(loud), placed({ ...loud, operationId: secondOperation })]);
  expect(await parked(billing, secondOperation.toUpperCase())).toMatchObject({
    reason: 'conflict',
  });
  expect(await lettersOf(billing, operationId)).toEqual([]);
  await expectPaidOnce(order);

  expect(await paymentOf(loud)).toMatchObject({ orderId: order.id });
  expect(await balancesOf(loud)).toMatchObject([{ paid: 2500 }]);
  for (const path of [`/orders?customerId=${customerId}`, `/ops/outbox?aggregateId=${id}`]) {
    expect((await orders.get(path)).items).toHaveLength(1);
  }
  expect(await billing.get(`/ops/operations/${operationId}`)).toMatchObject({
    scope: 'billing.charge',
  });
  expect(await orders.get(`/ops/operations/${operationId}:succeeded`)).toMatchObject({
    scope: 'orders.paid',
  });
  expect(await orders.post('/ops/outbox/republish', { aggregateId: id })).toEqual({
    republished: 1,
  });
});

test.concurrent('headers in double quotes are the same headers', async () => {
  const order = foreignOrder();
  const quote = (headers) =>
    Object.fromEntries(
      Object.entries(headers).map(([name, value]) => [name, JSON.stringify(value)]),
    );
  await publish([withHeaders(order, quote)]);
  await expectChargedOnce(order);
  await publish([placed(order)]);
  await caughtUp(billing);
  expect(await lettersOf(billing, order.operationId)).toEqual([]);
});

test.concurrent.for([`'order.placed'`, 'order.placed ', 'Order.Placed', '"order.placed'])(
  'the type %s is parked with its cause, and not passed over',
  async (ce_type) => {
    const order = foreignOrder();
    await publish([withHeaders(order, () => ({ ce_type }))]);
    expect(await parked(billing, order.operationId)).toMatchObject({
      reason: 'invalid',
      error: expect.stringContaining('ce_type'),
    });
  },
);

test.concurrent('an operation whose time is a little ahead waits for it', async () => {
  const order = foreignOrder({ createdAt: new Date(Date.now() + 10_000).toISOString() });
  await publish([placed(order)]);
  await until(async () => (await waitingOf(billing, order.operationId))[0]?.reason, 'scheduled');
  await expectChargedOnce(order);
  expect(Date.parse((await paymentOf(order)).createdAt)).toBeGreaterThanOrEqual(
    Date.parse(order.createdAt) - 5000,
  );
  expect(await lettersOf(billing, order.operationId)).toEqual([]);
});

test('the counter of events that are passed over names their types, up to a bound', async () => {
  const types = Array.from({ length: 60 }, (_, index) => `order.odd-${index}`);
  await publish(
    types.map((ce_type) => ({ ...withHeaders(foreignOrder(), () => ({ ce_type })), partition: 0 })),
  );
  await until(
    async () => (await metric(billing, 'inbox_ignored_events_total{type="other"}')) >= 10,
    true,
  );
  expect(await metric(billing, 'inbox_ignored_events_total{type="order.odd-0"}')).toBe(1);
  expect((await billing.get('/metrics')).match(/^inbox_ignored_events_total/gm)).toHaveLength(51);
});

test('a role that owns a schema still gets its outbox published', async () => {
  const statements = [
    `CREATE ROLE shop LOGIN PASSWORD 'shop'`,
    `CREATE ROLE shop_cdc LOGIN REPLICATION PASSWORD 'demo-cdc-password'`,
    'CREATE DATABASE shop OWNER shop',
  ];
  for (const statement of statements) await sql('postgres', statement);
  await sql('shop', 'CREATE SCHEMA shop AUTHORIZATION shop');
  await stack.addReplica('orders', 'orders-4');
  onTestFinished(async () => {
    await stack.stop('orders-4');
    await fetch(`${stack.url('connect')}/connectors/shop-outbox`, { method: 'DELETE' });
    await until(() => sql('postgres', 'DROP DATABASE shop WITH (FORCE)'), []);
    await sql('postgres', 'DROP ROLE shop, shop_cdc');
  });
  await stack.start('orders-4', {
    DATABASE_URL: `postgres://shop:shop@127.0.0.1:${stack.port('postgres')}/shop`,
    KAFKA_GROUP_ID: 'shop',
  });
  await expectChargedOnce(
    await apiOf(stack, 'orders-4').post('/orders', orderBody(), randomUUID()),
  );
});

test('rows that the connector passes over are never pruned, and go out once it reads them again', async () => {
  const restore = () => sql('orders', 'ALTER PUBLICATION outbox SET TABLE outbox_events');
  onTestFinished(restore);
  await sql('orders', 'ALTER PUBLICATION outbox DROP TABLE outbox_events');
  const order = await place();
  await sql('orders', `UPDATE outbox_events SET created_at = now() - interval '30 days'`);
  await sql('orders', 'UPDATE orders SET remind_at = NULL WHERE id = $1', [order.id]);
  await until(
    async () => (await pipeline(orders)).down.outbox?.message,
    expect.stringContaining('orders.events'),
  );
  expect((await orders.get(`/ops/outbox?aggregateId=${order.id}`)).items).toHaveLength(1);

  await restore();
  await expectPaidOnce(order);
  await healthy();
});
