import { Partitioners } from 'kafkajs';
import { randomUUID } from 'node:crypto';
import { billing, kafka, sql, unique, until } from './system.js';

/** An order that only billing will hear of. */
export const foreignOrder = (changes = {}) => ({
  id: randomUUID(),
  operationId: randomUUID(),
  customerId: unique('cus'),
  total: 2500,
  currency: 'EUR',
  paymentMethod: 'pm_ok',
  createdAt: new Date().toISOString(),
  ...changes,
});

export function record(type, order, payload) {
  return {
    key: order.id,
    value: JSON.stringify(payload),
    headers: {
      ce_specversion: '1.0',
      ce_id: randomUUID(),
      ce_type: type,
      ce_source: '/test',
      ce_operationid: order.operationId,
      ce_operationtime: order.createdAt,
      'content-type': 'application/json',
    },
  };
}

/** An `order.placed` record, under a new event ID. */
export function placed(order, changes = {}) {
  const { id: orderId, customerId, total: amount, currency, paymentMethod } = order;
  return record('order.placed', order, {
    orderId,
    customerId,
    amount,
    currency,
    paymentMethod,
    ...changes,
  });
}

export async function publish(messages, topic = 'orders.events') {
  const producer = kafka.producer({ createPartitioner: Partitioners.DefaultPartitioner });
  await producer.connect();
  try {
    return await producer.send({ topic, messages });
  } finally {
    await producer.disconnect();
  }
}

/** Every record that a topic holds now. */
export async function readTopic(topic) {
  const [admin, consumer] = [
    kafka.admin(),
    kafka.consumer({ groupId: unique('reader'), maxWaitTimeInMs: 100 }),
  ];
  await Promise.all([admin.connect(), consumer.connect()]);
  const ends = (await admin.fetchTopicOffsets(topic)).filter(({ low, high }) => low !== high);
  const [records, read] = [[] as any[], new Map()];
  consumer.on(consumer.events.END_BATCH_PROCESS, ({ payload }) =>
    read.set(payload.partition, Number(payload.lastOffset) + 1),
  );
  await consumer.subscribe({ topic, fromBeginning: true });
  await consumer.run({
    autoCommit: false,
    eachBatch: async ({ batch }) =>
      void records.push(...batch.messages.map((each) => ({ ...each, partition: batch.partition }))),
  });
  await until(() => ends.every(({ partition, high }) => read.get(partition) >= Number(high)), true);
  await Promise.all([admin.disconnect(), consumer.disconnect()]);
  return records;
}

export const lettersOf = async (service, operationId) =>
  (await service.get(`/ops/dead-letters?operationId=${encodeURIComponent(operationId)}`)).items;

export async function parked(service, operationId, count = 1, timeout?) {
  await until(async () => (await lettersOf(service, operationId)).length, count, timeout);
  return (await lettersOf(service, operationId))[0];
}

export const waitingOf = async (service, operationId) =>
  (await service.get(`/ops/waiting-messages?operationId=${operationId}`)).items;

/** Waits until billing is retrying an operation, then lets its hour of retries run out. */
export async function retriesRunOut(operationId) {
  await until(async () => (await waitingOf(billing, operationId))[0]?.reason, 'retrying');
  await sql(
    'billing',
    `UPDATE waiting_messages SET failing_since = now() - interval '1 hour' WHERE operation_id = $1`,
    [operationId],
  );
  return parked(billing, operationId);
}
