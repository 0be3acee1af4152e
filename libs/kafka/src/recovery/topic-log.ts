import { Injectable } from '@nestjs/common';
import { Partitioners, type PartitionMetadata } from 'kafkajs';
import { UncommittedAdmin } from '../admin/kafka-admin.js';
import type { Extent, Position } from '../admin/topics.js';
import { createKafka } from '../client/client.js';
import { nameOf, offsetIn, reaches } from '../consumer/positions.js';
import { KafkaRecord } from '../consumer/record.js';
import { PartitionReader } from '../patches/cluster.js';

export type LogExtent = Omit<Extent, 'group'>;

const partitionOf = Partitioners.DefaultPartitioner();

/** Looks at any topic directly, with no consumer group. */
@Injectable()
export class TopicLog {
  private readonly reader: PartitionReader;

  constructor(private readonly admin: UncommittedAdmin) {
    this.reader = new PartitionReader(createKafka(admin.config));
  }

  /** A topic that does not exist has no partitions. One that an ACL hides is an error. */
  extents(topics: Iterable<string>): Promise<LogExtent[]> {
    return this.admin.use(async (admin) => {
      const existing = await admin.listTopics();
      const extents: LogExtent[] = [];
      for (const topic of new Set(topics)) {
        if (!existing.includes(topic)) {
          await this.reader.assertVisible(topic);
          continue;
        }
        for (const { partition, low, high } of await admin.fetchTopicOffsets(topic)) {
          extents.push({ topic, partition, low: Number(low), high: Number(high) });
        }
      }
      return extents;
    });
  }

  /** Those of the positions that their partitions no longer hold. */
  async outOfReach(positions: Position[]): Promise<Position[]> {
    const extents = await this.extents(positions.map(({ topic }) => topic));
    return positions.filter((position) => {
      const extent = extents.find((each) => nameOf(each) === nameOf(position));
      return !reaches(extent ?? { low: 0, high: 0 }, Number(position.offset));
    });
  }

  /** Each partition's first record since a time. */
  async positionsAt(topic: string, time: Date): Promise<Position[]> {
    const found = await this.admin.use((admin) =>
      admin.fetchTopicOffsetsByTimestamp(topic, time.getTime()),
    );
    return found.map(({ partition, offset }) => ({ topic, partition, offset }));
  }

  /** Reads a partition from its place in `starts` on, or else from its beginning. */
  async *read(extent: LogExtent, starts: Position[]): AsyncGenerator<KafkaRecord[]> {
    const { topic, partition, low, high: to } = extent;
    const start = offsetIn(starts, extent) ?? low;
    const from = reaches(extent, start) ? start : low;
    for await (const page of this.reader.read({ topic, partition, from, to })) {
      yield page.map((record) => new KafkaRecord(topic, partition, record));
    }
  }

  /** Looks for an event, first in the partition that Kafka's default partitioner would give it. */
  async holds(
    topic: string,
    starts: Position[],
    event: { key: string; id: string },
  ): Promise<boolean> {
    const [key, id] = [Buffer.from(event.key), Buffer.from(event.id)];
    const extents = await this.extents([topic]);
    if (extents.length === 0) return false;
    const partitionMetadata = extents.map(
      (_, partitionId) => ({ partitionId }) as PartitionMetadata,
    );
    const likely = partitionOf({ topic, partitionMetadata, message: { key, value: null } });
    const rank = ({ partition }: LogExtent): number => (partition === likely ? 0 : 1);
    const isIt = (record: KafkaRecord): boolean =>
      Boolean(record.key?.equals(key)) &&
      record.headers.some(([name, value]) => name === 'ce_id' && value?.includes(id));
    for (const extent of extents.toSorted((one, other) => rank(one) - rank(other))) {
      for await (const page of this.read(extent, starts)) if (page.some(isIt)) return true;
    }
    return false;
  }

  onApplicationShutdown(): void {
    this.reader.disconnect();
  }
}
