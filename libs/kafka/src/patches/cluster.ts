import type { Cluster, Kafka, KafkaMessage } from 'kafkajs';

// kafkajs keeps its connections in a private `Cluster`. These two functions reach it.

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

/** Reads a range of one partition, in pages. A consumer would need a group, and its rebalances. */
export async function* readPartition(
  kafka: Kafka,
  { topic, partition, from, to }: { topic: string; partition: number; from: number; to: number },
): AsyncGenerator<KafkaMessage[]> {
  const cluster = (kafka as Internals)[factoryOf(kafka)]!({ allowAutoTopicCreation: false });
  try {
    await cluster.connect();
    await cluster.addTargetTopic(topic);
    const [nodeId] = Object.keys(cluster.findLeaderForPartitions(topic, [partition]));
    const broker = await cluster.findBroker({ nodeId: nodeId! });
    for (let next = from; next < to;) {
      const { responses } = (await broker.fetch({
        isolationLevel: READ_COMMITTED,
        maxWaitTime: 2000,
        topics: [
          { topic, partitions: [{ partition, fetchOffset: `${next}`, maxBytes: 256 * 1024 }] },
        ],
      })) as { responses: { partitions: { messages: Fetched[] }[] }[] };
      const records = responses[0]!.partitions[0]!.messages.filter(
        ({ offset }) => Number(offset) >= next,
      );
      if (records.length === 0)
        throw new Error(`An open transaction holds back ${topic}/${partition}`);
      next = Number(records.at(-1)!.offset) + 1;
      yield records.filter(({ isControlRecord }) => !isControlRecord);
    }
  } finally {
    await cluster.disconnect();
  }
}
