import type { Cluster, Kafka, KafkaMessage } from 'kafkajs';
import { NO_SUCH_TOPIC, refusalOf } from '../client/errors.js';

// kafkajs keeps its connections in a private `Cluster`. This file reaches it.

const [READ_UNCOMMITTED, READ_COMMITTED] = [0, 1];

type Internals = Kafka & Record<symbol, (options: object) => Cluster>;

function factoryOf(kafka: Kafka): symbol {
  return Object.getOwnPropertySymbols(kafka).find(
    ({ description }) => description === 'private:Kafka:createCluster',
  )!;
}

/** Makes the client's admin see past open transactions, for which it has no option. */
export function readUncommitted(kafka: Kafka): void {
  const [internals, method] = [kafka as Internals, factoryOf(kafka)];
  const createCluster = internals[method]!;
  internals[method] = (options) => createCluster({ ...options, isolationLevel: READ_UNCOMMITTED });
}

type Fetched = KafkaMessage & { isControlRecord?: boolean };

interface Range {
  topic: string;
  partition: number;
  from: number;
  to: number;
}

/** Reads ranges of partitions. A consumer would need a group, and would wait for its rebalances. */
export class PartitionReader {
  private cluster: Cluster | undefined;

  constructor(private readonly kafka: Kafka) {}

  /** Yields the committed records in pages. The last page can run past `to`. */
  async *read({ from, to, ...partition }: Range): AsyncGenerator<KafkaMessage[]> {
    for (let next = from; next < to;) {
      const page = await this.fetch(partition, next).catch((error: unknown) => {
        this.disconnect(); // What it knows of the brokers may be stale.
        throw error;
      });
      if (page.length === 0) throw new Error(`An open transaction holds back ${partition.topic}`);
      next = Number(page.at(-1)!.offset) + 1;
      yield page.filter(({ isControlRecord }) => !isControlRecord);
    }
  }

  /** Throws if the broker will not say whether a topic exists. A list of topics leaves those out. */
  async assertVisible(topic: string): Promise<void> {
    try {
      const cluster = await this.connect();
      await cluster.refreshMetadataIfNecessary();
      await (await cluster.findControllerBroker()).metadata([topic]).catch((error: unknown) => {
        const refusal = refusalOf(error);
        if (refusal === NO_SUCH_TOPIC) return;
        throw refusal ? new Error(`Describe on ${topic} is refused: ${refusal}`) : error;
      });
    } catch (error) {
      this.disconnect();
      throw error;
    }
  }

  disconnect(): void {
    this.cluster?.disconnect().catch(() => {});
    this.cluster = undefined;
  }

  private async connect(): Promise<Cluster> {
    const options = { allowAutoTopicCreation: false, metadataMaxAge: 60_000 };
    const cluster = (this.cluster ??= (this.kafka as Internals)[factoryOf(this.kafka)]!(options));
    await cluster.connect();
    return cluster;
  }

  private async fetch(
    { topic, partition }: Omit<Range, 'from' | 'to'>,
    offset: number,
  ): Promise<Fetched[]> {
    const cluster = await this.connect();
    await cluster.addTargetTopic(topic);
    const [nodeId] = Object.keys(cluster.findLeaderForPartitions(topic, [partition]));
    const broker = await cluster.findBroker({ nodeId: nodeId! });
    const { responses } = (await broker.fetch({
      isolationLevel: READ_COMMITTED,
      maxWaitTime: 2000,
      topics: [
        { topic, partitions: [{ partition, fetchOffset: `${offset}`, maxBytes: 256 * 1024 }] },
      ],
    })) as { responses: { partitions: { messages: Fetched[] }[] }[] };
    return responses[0]!.partitions[0]!.messages.filter((each) => Number(each.offset) >= offset);
  }
}
