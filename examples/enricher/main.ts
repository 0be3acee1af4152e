import kafkajs, { type EachBatchPayload, type KafkaConfig } from 'kafkajs';
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { brokerList } from '../../libs/kafka/src/client/brokers.js';
import '../../libs/kafka/src/patches/aborted-records.js';
import '../../libs/kafka/src/patches/codecs.js';
import '../../libs/kafka/src/patches/idle-timer.js';
import { sockets } from '../../libs/kafka/src/patches/sockets.js';
import { settings } from '../../libs/service/src/config/settings.js';
import { PartitionWriter } from './partition-writer.js';

const { KAFKA_BROKERS, KAFKA_GROUP_ID, OUTPUT_TOPIC } = new (settings({
  KAFKA_BROKERS: brokerList.prefault('127.0.0.1:9092'),
  KAFKA_GROUP_ID: z.string().default('enricher'),
  OUTPUT_TOPIC: z.string().default('orders.enriched'),
}))();
const route = {
  groupId: KAFKA_GROUP_ID,
  input: 'orders.events',
  output: OUTPUT_TOPIC,
};
const config: KafkaConfig = {
  ...sockets(KAFKA_BROKERS),
  connectionTimeout: 3000,
  // The broker refuses a transaction for the few milliseconds in which it ends the one before.
  retry: { initialRetryTime: 20, retries: 8 },
  logLevel: kafkajs.logLevel.NOTHING, // It logs each retry as an error.
};

const kafka = new kafkajs.Kafka(config);
const admin = kafka.admin();
// A client of its own: in the producers', an offset counts as committed as soon as it is sent.
const consumer = new kafkajs.Kafka(config).consumer({
  groupId: route.groupId,
  readUncommitted: false,
  sessionTimeout: 6000,
  heartbeatInterval: 1000,
  maxWaitTimeInMs: 500,
});
const writers = new Map<number, PartitionWriter>();

function release(partition: number): void {
  void writers.get(partition)?.close();
  writers.delete(partition);
}

async function handle(payload: EachBatchPayload): Promise<void> {
  const { partition, messages } = payload.batch;
  while (payload.isRunning()) {
    // It throws if the group has moved on, so that a fenced process does not fence the new owner.
    await payload.heartbeat();
    const writer = writers.get(partition) ?? new PartitionWriter(kafka, admin, route, partition);
    writers.set(partition, writer);
    try {
      await writer.write(messages);
      return payload.resolveOffset(messages.at(-1)!.offset);
    } catch (error) {
      // Whether it committed is unknown. The next writer finds out as it takes over.
      console.warn(`Partition ${partition} starts again: ${String(error)}`);
      release(partition);
      await sleep(500);
    }
  }
}

consumer.on(consumer.events.GROUP_JOIN, ({ payload }) => {
  for (const partition of writers.keys()) release(partition);
  console.log(`Enriching ${JSON.stringify(payload.memberAssignment)} into ${route.output}`);
});
consumer.on(consumer.events.CRASH, ({ payload }) => {
  console.error(payload.error.message);
  if (!payload.restart) process.exit(1);
});
for (const signal of ['SIGINT', 'SIGTERM']) {
  process.once(signal, () => void consumer.disconnect().finally(() => process.exit(0)));
}

await Promise.all([admin.connect(), consumer.connect()]);
await admin.createTopics({
  topics: [{ topic: route.output, numPartitions: 6 }],
  waitForLeaders: false,
});
await consumer.subscribe({ topic: route.input, fromBeginning: true });
// Offsets move in the transactions alone.
await consumer.run({ autoCommit: false, eachBatchAutoResolve: false, eachBatch: handle });
