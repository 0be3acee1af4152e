import { randomUUID } from 'node:crypto';
import { expect } from 'vitest';
import { waitUntil } from '../../tools/stack/wait.js';
import { balancesOf, ledgerOf, orderBody, paymentBecomes, statusOf } from './orders.js';
import { healthy, orders, provider, sql, until, withAdmin } from './system.js';

/** Sends a write until it is answered with anything but "try again", as a client should. */
export const insist = (service, path, options) =>
  waitUntil(`${path} is answered`, async () => {
    const reply = await service.send('POST', path, options);
    return reply.status !== 503 && reply;
  });

/** Places an order, and keeps the request so that it can be sent again. */
export async function request(changes = {}) {
  const sent = { key: randomUUID(), body: orderBody(changes) };
  const reply = await insist(orders, '/orders', sent);
  expect(reply.status).toBe(201);
  return { ...reply.body, sent, reply: reply.body };
}

export async function expectReplayed({ sent, reply }) {
  const { status, headers, body } = await insist(orders, '/orders', sent);
  expect([status, body, headers['idempotent-replayed']]).toEqual([201, reply, 'true']);
}

export async function expectRefundedOnce(order) {
  await paymentBecomes(order, 'refunded');
  await until(() => statusOf(order), 'cancelled');
  const money = [{ amount: order.total }];
  expect(await ledgerOf(order)).toMatchObject({ charges: money, refunds: money });
  expect(await balancesOf(order)).toMatchObject([{ invoiced: 0, paid: 0 }]);
}

/** Leaves nothing but the service's own care between a repeated attempt and a second charge. */
export const expireKeys = (...some) =>
  Promise.all(some.map(({ id }) => provider.post('/control/expire-keys', { reference: id })));

/** Waits until the service has finished a recovery that began after a time, and returns it. */
export async function healedSince(since, service) {
  const recovery = await waitUntil('the service has healed', async () => {
    const [latest] = (await service.get('/ops/recoveries')).items;
    return latest?.finishedAt && new Date(latest.detectedAt) >= since && latest;
  });
  await healthy(service);
  return recovery;
}

/** Waits until Kafka has all that a service has committed. */
export async function published(database) {
  const [{ lsn }] = await sql(database, 'SELECT pg_current_wal_lsn() AS lsn');
  const passed = `SELECT FROM pg_replication_slots WHERE database = $1 AND confirmed_flush_lsn >= $2`;
  await until(async () => (await sql(database, passed, [database, lsn])).length, 1);
}

/** Deletes every record, as retention would in time. */
export const expireRecords = (topic) =>
  withAdmin(async (admin) =>
    admin.deleteTopicRecords({ topic, partitions: await admin.fetchTopicOffsets(topic) }),
  );

export const deleteTopic = (topic) => withAdmin((admin) => admin.deleteTopics({ topics: [topic] }));

export const recordCount = async (topic) =>
  (await withAdmin((admin) => admin.fetchTopicOffsets(topic))).reduce(
    (sum, { high }) => sum + Number(high),
    0,
  );
