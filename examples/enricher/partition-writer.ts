import kafkajs, { type Admin, type Kafka, type KafkaMessage, type Producer } from 'kafkajs';
import { enrich } from './enrich.js';

/** If this process dies and none takes over, readers of the output wait this long. */
const TRANSACTION_TIMEOUT_MS = 15_000;

/** Keeps a transaction short, and its outputs within the size of one request. */
const RECORDS_PER_TRANSACTION = 200;

export interface Route {
  groupId: string;
  input: string;
  output: string;
}

/** Writes the outputs of one input partition. After any error, close it and make another. */
export class PartitionWriter {
  private readonly producer: Producer;
  /** The first offset whose output is not committed yet. */
  private next: number | undefined;

  constructor(
    kafka: Kafka,
    private readonly admin: Admin,
    private readonly route: Route,
    private readonly partition: number,
  ) {
    this.producer = kafka.producer({
      // It names the partition, not the process, so that each owner fences the one before.
      transactionalId: `${route.groupId}/${route.input}/${partition}`,
      transactionTimeout: TRANSACTION_TIMEOUT_MS,
      createPartitioner: kafkajs.Partitioners.DefaultPartitioner,
    });
  }

  async write(records: KafkaMessage[]): Promise<void> {
    const next = (this.next ??= await this.takeOver());
    const fresh = records.filter(({ offset }) => Number(offset) >= next);
    while (fresh.length > 0) await this.commit(fresh.splice(0, RECORDS_PER_TRANSACTION));
  }

  close(): Promise<void> {
    return this.producer.disconnect();
  }

  /**
   * A producer's first transaction fences the last owner, and ends whatever that one left open.
   * Only then is the group's offset final: the consumer read it earlier, and may be behind.
   */
  private async takeOver(): Promise<number> {
    await this.producer.connect();
    await (await this.producer.transaction()).abort();
    const { groupId, input } = this.route;
    const [offsets] = await this.admin.fetchOffsets({ groupId, topics: [input] });
    return Number(offsets!.partitions.find((each) => each.partition === this.partition)!.offset);
  }

  /** The outputs, and the offset that says that their inputs are done: both or neither. */
  private async commit(records: KafkaMessage[]): Promise<void> {
    const { route, partition } = this;
    const messages = records.flatMap((record) => enrich(partition, record));
    const next = Number(records.at(-1)!.offset) + 1;

    const transaction = await this.producer.transaction();
    if (messages.length > 0) await transaction.send({ topic: route.output, messages });
    await transaction.sendOffsets({
      consumerGroupId: route.groupId,
      topics: [{ topic: route.input, partitions: [{ partition, offset: String(next) }] }],
    });
    await transaction.commit();
    this.next = next;
  }
}
