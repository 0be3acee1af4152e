import { randomUUID } from 'node:crypto';
import { beforeAll, beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { runSql } from '../tools/stack/clients.js';
import { dump } from '../tools/stack/dump.js';
import { snapshot } from '../tools/stack/snapshot.js';
import { Standby } from '../tools/stack/standby.js';
import {
  balancesOf,
  cancel,
  expectCleanAudit,
  expectPaidOnce,
  ledgerOf,
  orderBody,
  paymentBecomes,
  place,
  placeMany,
  resolveReview,
  statusOf,
} from './support/orders.js';
import { settle } from './support/provider.js';
import {
  deleteTopic,
  expectRefundedOnce,
  expectReplayed,
  expireKeys,
  expireRecords,
  healedSince,
  insist,
  published,
  recordCount,
  request,
} from './support/recovery.js';
import {
  billing,
  caughtUp,
  connector,
  healthy,
  orders,
  pipeline,
  provider,
  sql,
  stack,
  unique,
  until,
  withAdmin,
} from './support/system.js';

let began;
beforeAll(() => stack.up());
beforeEach(() => void (began = new Date()));

const healed = (...services) => Promise.all(services.map((each) => healedSince(began, each)));
const tryToPlace = () => orders.send('POST', '/orders', { key: randomUUID(), body: orderBody() });

async function paidOrder() {
  const order = await request();
  await expectPaidOnce(order);
  return order;
}

async function pauseConnector(name, service) {
  await connector('PUT', 'pause', name);
  onTestFinished(() => connector('PUT', 'resume', name));
  await until(
    async () => (await pipeline(service)).down.connector?.message,
    expect.stringContaining('PAUSED'),
  );
}

/** Takes a backup, and then does work of every kind. Returns a check that all of it still stands. */
async function workAfter(takeBackup) {
  const [untouched, cancelledLater] = await Promise.all([paidOrder(), paidOrder()]);
  const backup = await takeBackup();
  const [paid, refunded] = await Promise.all([paidOrder(), paidOrder()]);
  const declined = await request({ paymentMethod: 'pm_declined' });
  await Promise.all([cancel(cancelledLater), cancel(refunded)]);
  await Promise.all([cancelledLater, refunded].map(expectRefundedOnce));
  await until(() => statusOf(declined), 'declined');
  await expireKeys(untouched, cancelledLater, paid, refunded);

  async function expectAllToStand() {
    await expectPaidOnce(untouched, paid);
    expect(await orders.get(`/orders/${paid.id}`)).toEqual({ ...paid.reply, status: 'paid' });
    await Promise.all([cancelledLater, refunded].map(expectRefundedOnce));
    await paymentBecomes(declined, 'declined');
    await until(() => statusOf(declined), 'declined');
    await Promise.all([untouched, cancelledLater, paid, refunded, declined].map(expectReplayed));
    await paidOrder();
  }
  return { backup, expectAllToStand };
}

describe('a database that has gone back in time', () => {
  test('a retry gets the first reply, even the moment that the service is up', async () => {
    const backup = await dump(stack, 'orders');
    const order = await paidOrder();
    await stack.stop('orders');
    await backup.restore();
    await stack.launch('orders');

    await expectReplayed(order);
    await expectPaidOnce(order);
    expect(await healedSince(began, orders)).toMatchObject({ obstacle: null, reason: null });
  });

  test('orders come back whole, with their keys and true statuses, though nobody retries', async () => {
    const { backup, expectAllToStand } = await workAfter(() => dump(stack, 'orders'));
    await backup.restore(['orders_cdc']); // The service sees the database half restored.
    await expectAllToStand();
    await healed(orders);
  });

  test('what Kafka had before the backup is not published again', async () => {
    const old = await paidOrder();
    const isCheckpointed = `SELECT FROM outbox_events AS event, outbox_checkpoint AS checkpoint
      WHERE aggregate_id = $1 AND event.position <= checkpoint.position AND created_at < published_before`;
    await until(async () => (await sql('orders', isCheckpointed, [old.id])).length, 1);
    await pauseConnector('orders', orders);
    const unpublished = await request();
    const backup = await dump(stack, 'orders');
    const before = await recordCount('orders.events');
    await backup.restore();
    await healed(orders);
    await expectPaidOnce(unpublished);
    await published('orders');
    // The order that was waiting, and any reminders of it.
    const [{ recent }] = await sql(
      'orders',
      'SELECT count(*)::int AS recent FROM outbox_events WHERE aggregate_id = $1',
      [unpublished.id],
    );
    expect((await recordCount('orders.events')) - before).toBe(recent);
  });

  test('billing reads the gap again by itself, and charges nothing twice', async () => {
    const { backup, expectAllToStand } = await workAfter(() => dump(stack, 'billing'));
    await backup.restore();
    await expectAllToStand();
    await healed(billing);
  });

  test('a payment that was given up stays void, and cannot be approved', async () => {
    const order = await place({ paymentMethod: 'pm_error_no_charge' });
    const payment = await paymentBecomes(order, 'needs_review');
    const backup = await dump(stack, 'billing');
    await resolveReview(payment, 'give_up');
    await until(() => statusOf(order), 'cancelled');
    await backup.restore();

    await paymentBecomes(order, 'voided');
    await healed(billing);
    expect((await resolveReview(payment, 'approve')).status).toBe(409);
    expect((await ledgerOf(order)).charges).toEqual([]);
    expect(await balancesOf(order)).toMatchObject([{ invoiced: 0, paid: 0 }]);
  });

  test('a payment that was approved and charged leaves review again by itself', async () => {
    const order = await place({ paymentMethod: 'pm_error_no_charge' });
    const payment = await paymentBecomes(order, 'needs_review');
    const backup = await dump(stack, 'billing');
    await resolveReview(payment, 'approve');
    await expectPaidOnce(order);
    await backup.restore();
    await healed(billing);
    await expectPaidOnce(order);
  });

  test('a failed refund that was approved and made again leaves review by itself', async () => {
    const order = await place();
    await expectPaidOnce(order);
    await cancel(order);
    await paymentBecomes(order, 'refunded');
    await settle(order, 'refund', 'failed');
    const payment = await paymentBecomes(order, 'needs_review');
    const backup = await dump(stack, 'billing');
    await resolveReview(payment, 'approve');
    await paymentBecomes(order, 'refunded');
    await published('billing');
    await backup.restore();
    await healed(billing);
    await paymentBecomes(order, 'refunded');
    expect((await ledgerOf(order)).refunds).toHaveLength(1);
  });

  test('both databases heal when they are restored together', async () => {
    const { backup, expectAllToStand } = await workAfter(() =>
      Promise.all([dump(stack, 'orders'), dump(stack, 'billing')]),
    );
    await Promise.all(backup.map((each) => each.restore()));
    await expectAllToStand();
    await healed(orders, billing);
  });

  test('a volume snapshot is noticed, though the server looks the same', async () => {
    const { backup, expectAllToStand } = await workAfter(async () => {
      const copy = await snapshot(stack);
      await healthy();
      return copy;
    });
    await backup.putBack();
    await expectAllToStand();
    await healed(orders, billing);
  });

  test('a failover to a lagging standby under load charges each request once', async () => {
    const [customerId, standby] = [unique('cus'), await Standby.start(stack)];
    const answered: any[] = [];
    // Each request has an amount of its own, by which the provider's ledger is judged.
    const amounts = { first: 700_000, next: 700_000, end: Infinity };
    const client = async () => {
      while (amounts.next < amounts.end) {
        const items = [{ sku: 'book', quantity: 1, unitPrice: amounts.next++ }];
        answered.push(await request({ customerId, items }));
      }
    };
    onTestFinished(() => void (amounts.end = 0));
    const load = Promise.all([client(), client()]);
    await standby.lag();
    const onlyOnPrimary = await paidOrder();
    const onStandby = `SELECT FROM orders WHERE id = '${onlyOnPrimary.id}'`;
    expect(await runSql(new URL('orders', standby.url).href, onStandby)).toEqual([]);
    await standby.promote();
    amounts.end = amounts.next + 20;
    await load;

    await expectReplayed(onlyOnPrimary);
    await expectPaidOnce(onlyOnPrimary);
    // What neither the standby nor Kafka had is gone, uncharged, and its retry makes a new order.
    const current: any[] = [];
    for (const { sent } of answered) current.push((await insist(orders, '/orders', sent)).body);
    await expectCleanAudit(customerId, current);
    const charged = (await provider.get('/control/ledger')).charges
      .filter(({ amount }) => amount >= amounts.first)
      .map(({ reference }) => reference);
    expect(charged).toHaveLength(current.length);
    expect(new Set(charged)).toEqual(new Set(current.map(({ id }) => id)));
    await healed(orders, billing);
  });

  test('until it has healed, a service refuses writes, stays ready and says why', async () => {
    const backup = await dump(stack, 'orders');
    const order = await paidOrder();
    await stack.pause('connect');
    await backup.restore();

    await until(async () => (await orders.send('GET', '/health/ready')).status, 200);
    expect(await tryToPlace()).toMatchObject({
      status: 503,
      headers: { 'retry-after': expect.stringMatching(/^\d+$/) },
    });
    expect(await pipeline(orders)).toMatchObject({
      status: 503,
      down: { recovery: { status: 'down' } },
    });
    await stack.resume('connect');
    await healed(orders);
    await expectPaidOnce(order);
  });

  test('an ordinary restart needs no healing, and takes orders while Kafka is down', async () => {
    const before = await orders.get('/ops/recoveries');
    await paidOrder();
    await stack.kill('kafka');
    const taken: any[] = [];
    for (const [end, name] of [
      ['stop', 'postgres'],
      ['kill', 'postgres'],
      ['stop', 'orders'],
    ]) {
      await stack[end](name);
      await stack.start(name);
      taken.push(await request());
    }
    await stack.start('kafka');
    await expectPaidOnce(...taken);
    await healthy();
    expect(await orders.get('/ops/recoveries')).toEqual(before);
  });

  test.for([
    ['its own topic', 'orders', orders],
    ['a topic that it consumes', 'billing', billing],
  ])('if %s no longer reaches back, a service waits for an operator', async ([, name, service]) => {
    const backup = await dump(stack, name);
    await paidOrder();
    await Promise.all([caughtUp(orders), caughtUp(billing)]);
    await expireRecords('orders.events');
    await backup.restore();

    await until(
      async () => (await pipeline(service)).down.recovery?.message,
      expect.stringContaining('no longer reaches back'),
    );
    if (service === orders) expect((await tryToPlace()).status).toBe(503);
    const body = { reason: 'Settled by hand' };
    expect((await service.send('POST', '/ops/recoveries/accept', { body })).status).toBe(200);
    expect(await healedSince(began, service)).toMatchObject(body);
    await paidOrder();
  });
});

describe('a broker that has lost records', () => {
  test('a cancellation that went with its topic is published again', async () => {
    const order = await paidOrder();
    await stack.pause('billing');
    // This one answers the fetch that billing had sent, so the cancellation reaches no buffer.
    const other = await place();
    await published('orders');
    await cancel(order);
    await published('orders');
    await deleteTopic('orders.events');
    await stack.resume('billing');

    await expectRefundedOnce(order);
    await expectPaidOnce(other);
    await healthy();
  });

  test('an outcome that went with its topic is published again', async () => {
    const toRefund = await paidOrder();
    await pauseConnector('billing', billing);
    const toPay = await place();
    await cancel(toRefund);
    await paymentBecomes(toPay, 'succeeded');
    await paymentBecomes(toRefund, 'refunded');
    await stack.stop('orders');
    await connector('PUT', 'resume', 'billing');
    await published('billing');
    await deleteTopic('payments.events');
    await stack.start('orders');

    await expectPaidOnce(toPay);
    await expectRefundedOnce(toRefund);
    await healthy();
  });

  test('a connector that stalls on a topic with fewer partitions than before is restarted', async () => {
    const partitionCount = () =>
      withAdmin(async (admin) => (await admin.fetchTopicOffsets('orders.events')).length);
    const topicPartitions = [{ topic: 'orders.events', count: 12 }];
    await withAdmin((admin) => admin.createPartitions({ topicPartitions }));
    await until(partitionCount, 12);
    // A new producer learns of the twelve partitions with its first record.
    expect(await connector('POST', 'tasks/0/restart')).toBe(204);
    await place();
    await published('orders');
    // It then deals all of these out at once, before it hears that the new topic has only six.
    await pauseConnector('orders', orders);
    const waiting = await placeMany(20);
    await deleteTopic('orders.events');
    await connector('PUT', 'resume');

    await expectPaidOnce(...waiting);
    await healthy();
  });

  test('after the broker has lost its disk, only Connect needs a restart', async () => {
    const before = await paidOrder();
    await stack.wipe('kafka');
    const meanwhile = await place();
    await cancel(before);
    await stack.start('kafka');
    // A worker creates its own three topics only when it starts. Without them it hangs for good.
    await stack.kill('connect');
    await stack.start('connect');

    await expectPaidOnce(meanwhile, await place());
    await expectRefundedOnce(before);
    await healthy();
  });
});
