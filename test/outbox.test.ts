import { randomUUID } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { runSql } from '../tools/stack/clients.js';
import { readTopic } from './support/events.js';
import { expectPaidOnce, orderBody, paymentOf, place, statusOf } from './support/orders.js';
import {
  connector,
  healthy,
  metric,
  orders,
  pipeline,
  sql,
  stack,
  until,
} from './support/system.js';

const SLOT = `FROM pg_replication_slots WHERE slot_name = 'orders_outbox'`;
const outboxOf = async (order) => (await orders.get(`/ops/outbox?aggregateId=${order.id}`)).items;

test('a rolled-back order publishes nothing, and a committed one is published as written', async () => {
  const doomed = orderBody();
  // It fails at COMMIT, when the order and its outbox row have both been written.
  await sql(
    'orders',
    `CREATE FUNCTION veto() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'vetoed'; END $$;
     CREATE CONSTRAINT TRIGGER veto AFTER INSERT ON orders INITIALLY DEFERRED FOR EACH ROW
     WHEN (NEW.customer_id = '${doomed.customerId}') EXECUTE FUNCTION veto()`,
  );
  const key = randomUUID();
  const [refused, order] = await Promise.all([
    orders.send('POST', '/orders', { body: doomed, key }),
    place(),
  ]);
  await sql('orders', 'DROP FUNCTION veto CASCADE');
  expect(refused.status).toBe(500);
  const later = await place();
  await expectPaidOnce(order, later);

  const records = await readTopic('orders.events');
  expect(records.filter(({ value }) => value?.includes(doomed.customerId))).toEqual([]);
  const [row] = await sql(
    'orders',
    'SELECT payload::text FROM outbox_events WHERE aggregate_id = $1',
    [order.id],
  );
  expect(String(records.find((each) => String(each.key) === order.id).value)).toBe(row.payload);
  await expectPaidOnce(await orders.post('/orders', doomed, key));
});

test.for([
  ['orders_cdc:demo-cdc-password', 'orders', 'SELECT FROM orders'],
  ['orders_cdc:demo-cdc-password', 'orders', 'DELETE FROM outbox_events'],
  ['orders_cdc:demo-cdc-password', 'billing', 'SELECT'],
  ['orders:demo-orders-password', 'billing', 'SELECT'],
  ['billing:demo-billing-password', 'provider', 'SELECT'],
  ['provider:demo-provider-password', 'postgres', 'SELECT'],
])('a role reaches nothing but its own: %s in %s, %s', async ([login, database, statement]) => {
  const url = `postgres://${login}@127.0.0.1:${stack.port('postgres')}/${database}`;
  await expect(runSql(url, statement)).rejects.toThrow('permission denied');
});

test('the slot of an idle outbox keeps up with a busy server', async () => {
  await sql(
    'postgres',
    'CREATE TABLE noise AS SELECT generate_series(1, 100000); DROP TABLE noise',
  );
  const [{ lsn }] = await sql('orders', 'SELECT pg_current_wal_lsn() AS lsn');
  await until(
    () => sql('orders', `SELECT confirmed_flush_lsn > $1 AS passed ${SLOT}`, [lsn]),
    [{ passed: true }],
  );
  expect(await orders.get('/metrics')).toMatch(/^outbox_slot_lag_bytes \d+$/m);
  expect(await metric(orders, 'outbox_slot_lag_bytes')).toBeLessThan(4_000_000);
});

/** Loses something while Connect is frozen with an order unpublished, then thaws it. */
async function gapIsBilledOnce(lose) {
  const before = await place();
  await expectPaidOnce(before);
  await stack.pause('connect');
  await sql('orders', `SELECT pg_terminate_backend(active_pid, 5000) ${SLOT}`);
  const inGap = await place();
  await lose();
  await stack.resume('connect');
  await expectPaidOnce(inGap, before);
  await healthy();
}

test('a dropped slot is made anew, and the gap is billed once', () =>
  gapIsBilledOnce(() => sql('orders', `SELECT pg_drop_replication_slot(slot_name) ${SLOT}`)));

test('WAL is bounded: a slot that falls too far behind is replaced, and the gap is billed once', () =>
  gapIsBilledOnce(async () => {
    const limit = async (size) => {
      await sql('postgres', `ALTER SYSTEM SET max_slot_wal_keep_size = '${size}'`);
      await sql('postgres', 'SELECT pg_reload_conf()');
    };
    await limit('16MB');
    await until(async () => {
      await sql('postgres', `SELECT pg_logical_emit_message(true, 'noise', ''), pg_switch_wal()`);
      await sql('postgres', 'CHECKPOINT');
      return sql('orders', `SELECT wal_status ${SLOT}`);
    }, [{ wal_status: 'lost' }]).finally(() => limit('4GB'));
  }));

test('pruning spares an unpublished row, and lost connector offsets lose no order', async () => {
  const age = (order) =>
    sql(
      'orders',
      `UPDATE outbox_events SET created_at = now() - interval '30 days' WHERE position <= (SELECT position FROM outbox_events WHERE aggregate_id = $1)`,
      [order.id],
    );
  onTestFinished(() => connector('PUT', 'resume'));
  await connector('PUT', 'stop');
  await until(() => sql('orders', `SELECT active ${SLOT}`), [{ active: false }]);
  expect(await pipeline(orders)).toMatchObject({
    status: 503,
    down: { connector: { message: expect.stringContaining('STOPPED') } },
  });

  const order = await place();
  await age(order);
  // Two looks at the slot are enough for the pruner to act, if it were going to.
  const looks = await metric(orders, 'outbox_prune_checks_total');
  await until(async () => (await metric(orders, 'outbox_prune_checks_total')) >= looks + 2, true);
  expect(await outboxOf(order)).toHaveLength(1);
  expect([await statusOf(order), await paymentOf(order)]).toEqual(['pending', undefined]);

  await until(() => connector('DELETE', 'offsets'), 200);
  await connector('PUT', 'resume');
  await expectPaidOnce(order);
  await until(() => outboxOf(order), []);
});
