import { createKafka, KafkaAdmin } from '@app/kafka';
import { HOUR, SECOND } from '@app/service';
import { Injectable } from '@nestjs/common';
import {
  PartitionAssigners,
  Partitioners,
  type Cluster,
  type Kafka,
  type Message,
  type Producer,
  type ProducerConfig,
  type RecordBatchEntry,
} from 'kafkajs';
import { until } from './until.js';

/** Bounds the cost of looking for an old order in a long topic. */
const MAX_SCANNED = 50_000;

export interface Occurrence {
  topic: string;
  partition: number;
  offset: number;
}

export interface Scan {
  partition: number;
  records: RecordBatchEntry[];
  /** The high watermark. */
  end: number;
  /** A `read_committed` reader gets nothing from here on. */
  lastStable: number;
  complete: boolean;
}

interface Fetched {
  highWatermark: string;
  lastStableOffset: string;
  messages: RecordBatchEntry[];
}

/** Kafka, for looking at what the services wrote and for writing what they never would. */
@Injectable()
export class Broker {
  readonly kafka: Kafka;

  constructor(private readonly admin: KafkaAdmin) {
    this.kafka = createKafka(admin.config);
  }

  /** It waits out a new broker, which creates its transaction log on first use. */
  async producer(config: ProducerConfig = {}): Promise<Producer> {
    const producer = this.kafka.producer({
      createPartitioner: Partitioners.DefaultPartitioner,
      retry: { retries: 15 },
      ...config,
    });
    await producer.connect();
    return producer;
  }

  async publish(topic: string, ...messages: Message[]): Promise<Occurrence[]> {
    const producer = await this.producer();
    const sent = await producer.send({ topic, messages }).finally(() => producer.disconnect());
    return sent.map(({ partition, baseOffset }) => ({
      topic,
      partition,
      offset: Number(baseOffset),
    }));
  }

  /** The next offset that a group will read, by partition. */
  async committed(groupId: string, topic: string): Promise<Map<number, number>> {
    // The connection may be from before the broker's last restart.
    const [found] = await until(
      'Kafka',
      () => this.admin.use((admin) => admin.fetchOffsets({ groupId, topics: [topic] })),
      3 * SECOND,
    );
    return new Map(
      found?.partitions.map((each) => [each.partition, Math.max(0, Number(each.offset))]),
    );
  }

  /** Makes a topic of one partition, for the demo's own use. */
  async ensureTopic(topic: string): Promise<void> {
    const configEntries = [{ name: 'retention.ms', value: String(HOUR) }];
    await until(`the topic ${topic}`, () =>
      this.admin.use(async (admin) => {
        if ((await admin.listTopics()).includes(topic)) return true;
        const topics = [{ topic, numPartitions: 1, configEntries }];
        await admin.createTopics({ topics, waitForLeaders: false });
        return false;
      }),
    );
  }

  /** The records with one key since a time, read straight from their partition's log. */
  async scan(topic: string, key: string, since: number): Promise<Scan> {
    const cluster = this.cluster();
    try {
      await cluster.connect();
      await cluster.addTargetTopic(topic);
      const partitionMetadata = cluster.findTopicPartitionMetadata(topic);
      const message = { key, value: null };
      const partition = Partitioners.DefaultPartitioner()({ topic, partitionMetadata, message });
      const { leader } = partitionMetadata.find((each) => each.partitionId === partition)!;
      const broker = await cluster.findBroker({ nodeId: String(leader) });
      const offsetOf = async (when: object): Promise<number> => {
        const query = { topic, partitions: [{ partition }], fromBeginning: false, ...when };
        return Number((await cluster.fetchTopicsOffset([query]))[0]?.partitions[0]?.offset);
      };
      const [last, found] = [await offsetOf({}), await offsetOf({ fromTimestamp: since })];

      const first = found < 0 ? last : found;
      const records: RecordBatchEntry[] = [];
      for (let next = first; ;) {
        const partitions = [{ partition, fetchOffset: String(next), maxBytes: 1024 * 1024 }];
        const { responses } = (await broker.fetch({
          maxWaitTime: 0,
          isolationLevel: 0,
          topics: [{ topic, partitions }],
        })) as { responses: { partitions: Fetched[] }[] };
        const { messages, highWatermark, lastStableOffset } = responses[0]!.partitions[0]!;
        records.push(...messages.filter((each) => each.key?.toString() === key));
        const end = Number(highWatermark);
        next = Number(messages.at(-1)?.offset ?? end) + 1;
        if (next >= end || next - first > MAX_SCANNED) {
          return {
            partition,
            records,
            end,
            lastStable: Number(lastStableOffset),
            complete: next >= end,
          };
        }
      }
    } finally {
      await cluster.disconnect();
    }
  }

  /** kafkajs reads only through a group, but it hands its connections to a partition assigner. */
  private cluster(): Cluster {
    let cluster!: Cluster;
    this.kafka.consumer({
      groupId: 'never-joined',
      readUncommitted: true,
      partitionAssigners: [
        (given) => {
          ({ cluster } = given);
          return PartitionAssigners.roundRobin(given);
        },
      ],
    });
    return cluster;
  }
}
