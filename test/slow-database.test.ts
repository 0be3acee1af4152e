import { randomUUID } from 'node:crypto';
import pg from 'pg';
import { expect, onTestFinished, test } from 'vitest';
import { postgresUrl } from '../tools/stack/clients.js';
import { foreignOrder, lettersOf, placed, publish, waitingOf } from './support/events.js';
import {
  cancel,
  expectChargedOnce,
  expectPaidOnce,
  ledgerOf,
  orderBody,
  place,
  placeMany,
  statusOf,
} from './support/orders.js';
import { billing, caughtUp, metric, orders, sql, stack, until } from './support/system.js';

/** Runs a statement in a transaction that stays open, and returns the function that ends it. */
async function hold(database, statement, parameters?) {
  const client = new pg.Client(postgresUrl(stack, database));
  await client.connect();
  onTestFinished(() => client.end());
  await client.query('BEGIN');
  await client.query(statement, parameters);
  return () => client.query('ROLLBACK');
}

test("a locked payment holds up its own order, and not even its partition's others", async () => {
  const order = await place();
  await expectPaidOnce(order);
  const release = await hold('billing', 'SELECT FROM payments WHERE order_id = $1 FOR UPDATE', [
    order.id,
  ]);
  await cancel(order);
  const others = await placeMany(60);
  await until(async () => new Set(await Promise.all(others.map(statusOf))), new Set(['paid']));
  await caughtUp(billing);
  expect(await statusOf(order)).toBe('cancelling');
  expect(await metric(orders, 'orders_oldest_cancelling_seconds')).toBeGreaterThan(1);
  expect((await billing.get('/ops/waiting-messages')).items).toContainEqual(
    expect.objectContaining({
      orderingKey: `orders/${order.id}`,
      error: expect.stringContaining('lock'),
    }),
  );

  await release();
  await until(() => statusOf(order), 'cancelled');
  expect(await ledgerOf(order)).toMatchObject({ charges: [{}], refunds: [{}] });
});

test('while inserts outlast the timeout, callers get 503 and events wait. Then all are applied', async () => {
  const tables = [
    ['orders', 'orders'],
    ['billing', 'payments'],
  ];
  const speedUp = () =>
    Promise.all(
      tables.map(([name]) =>
        sql(
          name,
          'CREATE OR REPLACE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN NULL; END $$',
        ),
      ),
    );
  onTestFinished(async () => {
    await speedUp();
    for (const [name] of tables) await sql(name, 'DROP FUNCTION slow CASCADE');
  });
  for (const [name, table] of tables) {
    await sql(
      name,
      `CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_sleep(4.5); RETURN NULL; END $$;
       CREATE TRIGGER slow AFTER INSERT ON ${table} EXECUTE FUNCTION slow()`,
    );
  }
  const [some, request] = [
    [foreignOrder(), foreignOrder()],
    { body: orderBody(), key: randomUUID() },
  ];
  await publish(some.map((order) => placed(order)));
  expect(await orders.send('POST', '/orders', request)).toMatchObject({
    status: 503,
    headers: { 'retry-after': '1' },
  });
  for (const { operationId } of some) {
    await until(
      () => waitingOf(billing, operationId),
      [expect.objectContaining({ error: expect.stringContaining('timeout') })],
    );
  }

  await speedUp();
  await expectPaidOnce((await orders.send('POST', '/orders', request)).body);
  for (const order of some) {
    await expectChargedOnce(order);
    expect(await lettersOf(billing, order.operationId)).toEqual([]);
  }
});

test.for([
  ['orders', 'ACCESS EXCLUSIVE', 503],
  ['applied_operations', 'SHARE', 200],
])(
  'while the table %s is locked, a new request gets 503, and never 409',
  async ([table, mode, read]) => {
    await hold('orders', `LOCK ${table} IN ${mode} MODE`);
    const replies = await Promise.all([
      orders.send('POST', '/orders', { body: orderBody(), key: randomUUID() }),
      orders.send('GET', '/orders'),
    ]);
    expect(replies.map(({ status }) => status)).toEqual([503, read]);
  },
);

test('only a request whose own key is in progress gets 409', async () => {
  const key = randomUUID();
  await hold('orders', `INSERT INTO applied_operations VALUES ('POST /orders', $1, '')`, [key]);
  const [same, other] = await Promise.all(
    [key, randomUUID()].map((each) =>
      orders.send('POST', '/orders', { body: orderBody(), key: each }),
    ),
  );
  expect([same, other]).toMatchObject([
    { status: 409, headers: { 'retry-after': '1' } },
    { status: 201 },
  ]);
});
