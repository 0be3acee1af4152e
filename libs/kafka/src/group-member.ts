import { TryLater } from '@app/database';
import type { Deliveries } from '@app/inbox';
import { backoffMs, crashPoint, messageOf, SECOND } from '@app/service';
import { Logger } from '@nestjs/common';
import type { Consumer, EachBatchPayload, Kafka } from 'kafkajs';
import { setTimeout as sleep } from 'node:timers/promises';
import { KafkaRecord } from './record.js';
import type { Position } from './topics.js';

/** The least that a broker accepts: a killed replica's partitions wait this long. */
const SESSION_TIMEOUT_MS = 6 * SECOND;
const HEARTBEAT_MS = SECOND;
/** Longer than a rebalance. kafkajs can hang without a word after the broker has stalled. */
const MAX_SILENCE_MS = 18 * SECOND;

export const CONSUMER_OPTIONS = {
  readUncommitted: false,
  allowAutoTopicCreation: false,
  sessionTimeout: SESSION_TIMEOUT_MS,
  rebalanceTimeout: 15 * SECOND,
  heartbeatInterval: HEARTBEAT_MS,
  maxWaitTimeInMs: SECOND,
  // About one transaction's worth. More would wait in memory long enough to be costly to collect.
  maxBytes: 256 * 1024,
  // kafkajs restarts after some crashes only. The transport replaces a member after any.
  retry: { retries: 3, restartOnFailure: () => Promise.resolve(false) },
};

export const RUN_OPTIONS = {
  autoCommit: false,
  eachBatchAutoResolve: false,
  partitionsConsumedConcurrently: 64, // All of them, so that they share a transaction.
};

/** One life of a kafkajs consumer. It moves an offset only past work that is durable. */
export class GroupMember {
  private crash: string | undefined;
  private assignment: Record<string, number[]> | undefined;
  private lastHeartbeat = Date.now();
  private readonly blocked = new Map<string, string>();
  private readonly uncommitted = new Map<string, Position>();
  private readonly consumer: Consumer;

  constructor(
    kafka: Kafka,
    groupId: string,
    private readonly deliveries: Deliveries,
  ) {
    const consumer = (this.consumer = kafka.consumer({ ...CONSUMER_OPTIONS, groupId }));
    const { CRASH, END_BATCH_PROCESS, GROUP_JOIN, HEARTBEAT, REBALANCING } = consumer.events;
    consumer.on(CRASH, ({ payload }) => (this.crash = messageOf(payload.error)));
    consumer.on(HEARTBEAT, () => {
      this.lastHeartbeat = Date.now();
      if (this.crash) void consumer.disconnect().catch(() => {}); // It woke after it was given up.
    });
    consumer.on(REBALANCING, () => this.assign(undefined));
    consumer.on(GROUP_JOIN, ({ payload }) => this.assign(payload.memberAssignment));
    // A batch of transaction markers or aborted records reaches no handler, and is no lag.
    consumer.on(END_BATCH_PROCESS, ({ payload: { batchSize, topic, partition, lastOffset } }) => {
      if (batchSize === 0) this.passed(topic, partition, lastOffset);
    });
  }

  async join(topics: string[]): Promise<void> {
    await this.consumer.connect();
    // A new group, and one whose offsets are gone, starts at the beginning and skips nothing.
    await this.consumer.subscribe({ topics, fromBeginning: true });
    await this.consumer.run({
      ...RUN_OPTIONS,
      eachBatch: (payload) => this.handle(payload),
    });
  }

  async leave(): Promise<void> {
    await this.commit().catch(() => {});
    await this.consumer.disconnect();
  }

  /** A commit costs a request, and a replay only a look at the inbox, so it is not done per batch. */
  async commit(): Promise<void> {
    const positions = [...this.uncommitted];
    if (positions.length === 0) return;
    await this.consumer.commitOffsets(positions.map(([, position]) => position));
    for (const [stream, position] of positions) {
      if (this.uncommitted.get(stream) === position) this.uncommitted.delete(stream);
    }
  }

  /** @returns false if the partition is another member's. */
  async seek(position: Position): Promise<boolean> {
    const { topic, partition } = position;
    if (!this.assignment?.[topic]?.includes(partition)) return false;
    this.consumer.seek(position);
    this.uncommitted.set(`${topic}/${partition}`, position);
    await this.commit();
    return true;
  }

  abandon(cause: string): void {
    this.crash ??= cause;
    void this.consumer.disconnect().catch(() => {});
  }

  /** Why it must be replaced, if it must. */
  failure(): string | undefined {
    const isSilent = Date.now() - this.lastHeartbeat > MAX_SILENCE_MS;
    return this.crash ?? (isSilent ? 'The consumer has stopped sending heartbeats' : undefined);
  }

  /** Why it is not consuming, if it is not. */
  trouble(): string | undefined {
    if (this.crash) return `The consumer has crashed: ${this.crash}`;
    if (!this.assignment) return 'The consumer is joining its group';
    if (Date.now() - this.lastHeartbeat > SESSION_TIMEOUT_MS)
      return 'The consumer has lost the broker';
    return [...this.blocked].map(([stream, cause]) => `${stream} is waiting: ${cause}`)[0];
  }

  private assign(assignment: Record<string, number[]> | undefined): void {
    this.assignment = assignment;
    this.lastHeartbeat = Date.now();
    this.uncommitted.clear();
    this.deliveries.distrustAll();
  }

  private passed(topic: string, partition: number, lastOffset: string): Position {
    const next = { topic, partition, offset: String(BigInt(lastOffset) + 1n) };
    this.uncommitted.set(`${topic}/${partition}`, next);
    return next;
  }

  private async handle(payload: EachBatchPayload): Promise<void> {
    const { topic, partition, messages: records } = payload.batch;
    const stream = `${topic}/${partition}`;
    const messages = records.map((record) => new KafkaRecord(topic, partition, record));
    // kafkajs sends no heartbeat of its own while a batch is being handled.
    const pulse = setInterval(() => void payload.heartbeat().catch(() => {}), HEARTBEAT_MS);
    try {
      for (let attempt = 1; payload.isRunning() && !payload.isStale(); attempt++) {
        try {
          const commitNow = await this.deliveries.deliver(stream, messages);
          crashPoint('before-offset-commit', () => records.map(({ value }) => value?.toString()));
          if (payload.isStale()) return; // A rewind came meanwhile.
          payload.resolveOffset(records.at(-1)!.offset);
          const next = this.passed(topic, partition, payload.batch.lastOffset());
          // While the member is leaving, only this route still commits.
          if (commitNow || !payload.isRunning()) {
            await payload.commitOffsetsIfNecessary({ topics: [{ topic, partitions: [next] }] });
          }
          return;
        } catch (error) {
          if (!(error instanceof TryLater)) throw error;
          if (attempt === 1) Logger.warn(`${stream} is waiting: ${error.message}`, 'Kafka');
          this.blocked.set(stream, error.message);
          await sleep(backoffMs(attempt, 2 * SECOND));
          await payload.heartbeat(); // In a rebalance it throws, and the batch is given up.
        }
      }
    } finally {
      clearInterval(pulse);
      this.blocked.delete(stream);
    }
  }
}
