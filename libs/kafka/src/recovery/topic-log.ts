import { Injectable } from '@nestjs/common';
import type { Kafka } from 'kafkajs';
import { UncommittedAdmin } from '../admin/kafka-admin.js';
import type { Extent, Position } from '../admin/topics.js';
import { createKafka } from '../client.js';
import { KafkaRecord } from '../consumer/record.js';
import { readPartition } from '../patches/cluster.js';

export type LogExtent = Omit<Extent, 'group'>;

/** Looks at any topic directly, with no consumer group. */
@Injectable()
export class TopicLog {
  private readonly kafka: Kafka;

  constructor(private readonly admin: UncommittedAdmin) {
    this.kafka = createKafka(admin.config);
  }

  /** A topic that does not exist has no partitions. */
  extents(topics: Iterable<string>): Promise<LogExtent[]> {
    return this.admin.use(async (admin) => {
      const existing = await admin.listTopics();
      const extents: LogExtent[] = [];
      for (const topic of new Set(topics)) {
        if (!existing.includes(topic)) continue;
        for (const { partition, low, high } of await admin.fetchTopicOffsets(topic)) {
          extents.push({ topic, partition, low: Number(low), high: Number(high) });
        }
      }
      return extents;
    });
  }

  /** Each partition's first record since a time. */
  async positionsAt(topic: string, time: Date): Promise<Position[]> {
    const found = await this.admin.use((admin) =>
      admin.fetchTopicOffsetsByTimestamp(topic, time.getTime()),
    );
    return found.map(({ partition, offset }) => ({ topic, partition, offset }));
  }

  async *read({ topic, partition, high }: LogExtent, from: number): AsyncGenerator<KafkaRecord[]> {
    if (from >= high) return;
    for await (const page of readPartition(this.kafka, { topic, partition, from, to: high })) {
      yield page.map((record) => new KafkaRecord(topic, partition, record));
    }
  }
}
