import type { MovementView } from '@app/audit';
import type { Message, Producer, ProducerConfig } from 'kafkajs';
import { randomUUID } from 'node:crypto';
import { until } from '../../system/until.js';
import type { Run } from '../run.js';
import { TABLES } from './tables.js';

// The real Postgres, Kafka and provider, under names that neither the pair nor the audit uses.

export const AMOUNT = 2500;

/** The wrong code runs inside the demo, so its death is an exception that nothing in it catches. */
export class Death extends Error {}

export async function survive(work: Promise<unknown>): Promise<void> {
  await work.catch((error: unknown) => {
    if (!(error instanceof Death)) throw error;
  });
}

export const newReference = (): string => `naive-${randomUUID()}`;

export function charge(
  run: Run,
  reference: string,
  key: string,
  paymentMethod = 'pm_ok',
): Promise<MovementView> {
  const body = { amount: AMOUNT, currency: 'EUR', paymentMethod, reference };
  return run.system.provider.post('/v1/charges', body, key);
}

export async function chargesFor(run: Run, reference: string): Promise<number> {
  return (await run.system.ledger(reference)).charges.length;
}

export function emptyTablesAfterwards(run: Run): void {
  for (const table of TABLES) {
    run.afterwards(() =>
      run.database.query(`DELETE FROM ${table} WHERE customer_id = $1`, [run.customerId]),
    );
  }
}

export type Received<Value> = Value & { offset: number; producerId: string; at: number };

interface Reading<Value> {
  readUncommitted?: boolean;
  handle?: (value: Value) => Promise<void>;
}

/** A scenario's own topic. A run's records have its customer as their key. */
export class Topic<Value extends object> {
  readonly name: string;

  private constructor(private readonly run: Run) {
    this.name = `demo.${run.report.name}`;
  }

  static async open<Value extends object>(run: Run): Promise<Topic<Value>> {
    const topic = new Topic<Value>(run);
    await run.broker.ensureTopic(topic.name);
    return topic;
  }

  record(value: Value): { topic: string; messages: Message[] } {
    return {
      topic: this.name,
      messages: [{ key: this.run.customerId, value: JSON.stringify(value) }],
    };
  }

  async producer(config?: ProducerConfig): Promise<Producer> {
    const producer = await this.run.broker.producer(config);
    this.run.afterwards(() => producer.disconnect());
    return producer;
  }

  /** Starts a consumer. Returns a function that waits until it has handled `count` records, and gives all. */
  async reader({ readUncommitted = false, handle }: Reading<Value> = {}): Promise<
    (count: number) => Promise<Received<Value>[]>
  > {
    const { run } = this;
    const groupId = `demo-${randomUUID()}`;
    const consumer = run.broker.kafka.consumer({ groupId, readUncommitted, maxWaitTimeInMs: 100 });
    run.afterwards(() => consumer.disconnect());
    const received: Received<Value>[] = [];
    await consumer.connect();
    await consumer.subscribe({ topic: this.name, fromBeginning: true });
    await consumer.run({
      autoCommit: false,
      async eachMessage({ message }) {
        if (message.key?.toString() !== run.customerId) return;
        const { producerId } = (message as { batchContext?: { producerId: string } }).batchContext!;
        const value = JSON.parse(String(message.value)) as Value;
        await handle?.(value);
        received.push({ ...value, offset: Number(message.offset), producerId, at: Date.now() });
      },
    });
    return (count) =>
      until(`${count} records on ${this.name}`, () => received.length >= count && [...received]);
  }
}
