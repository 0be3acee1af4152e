import type { Kafka, KafkaMessage } from 'kafkajs';
import { randomUUID } from 'node:crypto';
import { waitUntil } from './wait.js';

/** Visits every record that a topic holds now, and keeps none in memory. */
export async function forEachRecord(
  kafka: Kafka,
  topic: string,
  visit: (record: KafkaMessage, partition: number) => void,
): Promise<void> {
  const admin = kafka.admin();
  const consumer = kafka.consumer({ groupId: `reader-${randomUUID()}`, maxWaitTimeInMs: 100 });
  const next = new Map<number, number>();
  consumer.on(consumer.events.END_BATCH_PROCESS, ({ payload }) =>
    next.set(payload.partition, Number(payload.lastOffset) + 1),
  );
  try {
    await Promise.all([admin.connect(), consumer.connect()]);
    const ranges = await admin.fetchTopicOffsets(topic);
    await consumer.subscribe({ topic, fromBeginning: true });
    await consumer.run({
      autoCommit: false,
      eachBatch: async ({ batch }) =>
        batch.messages.forEach((each) => visit(each, batch.partition)),
    });
    const isRead = async (): Promise<boolean> =>
      ranges.every(({ partition, low, high }) => (next.get(partition) ?? +low) >= +high);
    await waitUntil(`${topic} is read`, isRead, 300_000);
  } finally {
    await Promise.all([admin.disconnect(), consumer.disconnect()]);
  }
}
