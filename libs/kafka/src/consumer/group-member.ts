import { whyInsisting, type Database } from '@app/database';
import type { Deliveries, PoisonMessageGuard } from '@app/inbox';
import { crashPoint, messageOf, SECOND, within } from '@app/service';
import type { Consumer, EachBatchPayload } from 'kafkajs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Position } from '../admin/topics.js';
import { Assignment } from './assignment.js';
import { nameOf, offsetIn, type Partition, type Positions } from './positions.js';
import { KafkaRecord } from './record.js';

/** The least that a broker accepts: a killed replica's partitions wait this long. */
const SESSION_TIMEOUT_MS = 6 * SECOND;
const HEARTBEAT_MS = SECOND;
/** The longest that a slow message delays the next fetch. */
const FETCH_PAUSE_MS = 100;
/** Longer than a rebalance. After the broker has stalled, kafkajs can hang with no error. */
const MAX_SILENCE_MS = 18 * SECOND;

export const CONSUMER_OPTIONS = {
  readUncommitted: false,
  allowAutoTopicCreation: false,
  sessionTimeout: SESSION_TIMEOUT_MS,
  rebalanceTimeout: 15 * SECOND,
  heartbeatInterval: HEARTBEAT_MS,
  maxWaitTimeInMs: SECOND,
  // About one shared transaction's worth.
  maxBytes: 256 * 1024,
  // kafkajs restarts after some crashes only. The transport replaces a member after any.
  retry: { retries: 3, restartOnFailure: () => Promise.resolve(false) },
};

export const RUN_OPTIONS = {
  autoCommit: false,
  eachBatchAutoResolve: false,
  partitionsConsumedConcurrently: 64, // All of them.
};

export interface MemberNeeds {
  deliveries: Deliveries;
  guard: PoisonMessageGuard;
  positions: Positions;
  database: Database;
}

/** One kafkajs consumer, from its start to its crash. It hands each batch to the inbox. */
export class GroupMember {
  private crash: string | undefined;
  private assignment: Assignment | undefined;
  private lastHeartbeat = Date.now();
  private leaving = false;

  constructor(
    private readonly consumer: Consumer,
    private readonly needs: MemberNeeds,
  ) {
    const { CRASH, END_BATCH_PROCESS, GROUP_JOIN, HEARTBEAT, REBALANCING } = consumer.events;
    consumer.on(CRASH, ({ payload }) => (this.crash = messageOf(payload.error)));
    consumer.on(HEARTBEAT, () => {
      this.lastHeartbeat = Date.now();
      if (this.crash) void consumer.disconnect().catch(() => {}); // It woke after it was replaced.
    });
    consumer.on(REBALANCING, () => this.assign(undefined));
    consumer.on(GROUP_JOIN, ({ payload }) => {
      const byTopic = Object.entries(payload.memberAssignment);
      this.assign(
        byTopic.flatMap(([topic, all]) => all.map((partition) => ({ topic, partition }))),
      );
    });
    // A batch of transaction markers or aborted records reaches no handler, and is no lag.
    consumer.on(END_BATCH_PROCESS, ({ payload }) => {
      if (payload.batchSize > 0 || !this.assignment?.isActive() || this.leaving) return;
      void this.assignment.follow(after(payload, payload.lastOffset), Promise.resolve());
    });
  }

  async join(topics: string[]): Promise<void> {
    await this.consumer.connect();
    await this.consumer.subscribe({ topics, fromBeginning: true });
    await this.consumer.run({ ...RUN_OPTIONS, eachBatch: (payload) => this.handle(payload) });
  }

  /** Finishes the messages that it has taken, and commits. */
  async leave(): Promise<void> {
    this.leaving = true;
    const { assignment } = this;
    if (assignment) await orAfter(5 * SECOND, assignment.finished());
    await assignment?.commit().catch(() => {});
    assignment?.end();
    await this.consumer.disconnect();
  }

  /** A commit costs two requests, and a replay only a lookup, so it is not done for each batch. */
  async commit(): Promise<void> {
    if (this.assignment?.signal.aborted) this.assign(this.assignment.partitions);
    await this.assignment?.commit();
  }

  /** Carries out the rewinds of its own partitions, and returns them. */
  async rewind(rewinds: Position[]): Promise<Position[]> {
    const partitions = this.assignment?.isActive() ? this.assignment.partitions : [];
    if (!partitions.some((each) => offsetIn(rewinds, each) !== undefined)) return [];
    const assignment = this.assign(partitions)!;
    await assignment.ready;
    await assignment.commit();
    assignment.signal.throwIfAborted();
    return rewinds.filter((rewind) => partitions.some((each) => nameOf(each) === nameOf(rewind)));
  }

  abandon(cause: string): void {
    this.crash ??= cause;
    this.assign(undefined);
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
    if (Date.now() - this.lastHeartbeat > SESSION_TIMEOUT_MS)
      return 'The consumer has lost the broker';
    const cause = whyInsisting();
    if (cause) return `The consumer is waiting: ${cause}`;
    return this.assignment?.isActive() ? undefined : 'The consumer is joining its group';
  }

  private assign(partitions: Partition[] | undefined): Assignment | undefined {
    const { guard, positions, database } = this.needs;
    this.assignment?.end();
    this.lastHeartbeat = Date.now();
    guard.reset();
    const wanted = this.crash || this.leaving ? undefined : partitions;
    return (this.assignment =
      wanted && new Assignment(wanted, this.consumer, positions, database.gate.signal));
  }

  /** It returns before the batch is finished, so that a slow message holds up no other. */
  private async handle(payload: EachBatchPayload): Promise<void> {
    const { batch } = payload;
    const { deliveries } = this.needs;
    const { assignment } = this;
    const isWanted = (): boolean => payload.isRunning() && !payload.isStale() && !this.leaving;
    // kafkajs sends no heartbeat of its own while it waits for this method.
    const mayStart = Promise.all([assignment?.ready, deliveries.room()]).then(() => true);
    while (isWanted() && !(await orAfter(HEARTBEAT_MS, mayStart))) await payload.heartbeat();
    if (payload.isStale()) return;
    // kafkajs fetches a batch again unless its offset is resolved.
    if (!assignment?.isActive() || !isWanted()) return sleep(100);

    const { topic, partition, messages: records } = batch;
    const messages = records.map((record) => new KafkaRecord(topic, partition, record));
    const isFirst = assignment.isNew(batch);
    const work = deliveries.deliver(nameOf(batch), messages, assignment.signal).then(() => {
      crashPoint('before-offset-commit', () => records.map(({ value }) => value?.toString()));
    });
    const finished = assignment.follow(after(batch, batch.lastOffset()), work);
    payload.resolveOffset(records.at(-1)!.offset);
    // A short wait lets the next fetch fill up. Many small batches would cost far more.
    if (!isFirst) return orAfter(FETCH_PAUSE_MS, work);
    // A first batch is committed at once. Each restart then begins one batch later, until a
    // poison message is in a first batch, which the guard watches.
    await orAfter(
      SECOND,
      finished.then(() => assignment.commit()).catch(() => {}),
    );
  }
}

function after({ topic, partition }: Partition, lastOffset: string): Position {
  return { topic, partition, offset: String(BigInt(lastOffset) + 1n) };
}

/** Waits for the work, or else gives up with no result. */
function orAfter<Result>(ms: number, work: Promise<Result>): Promise<Result | undefined> {
  return within(ms, work).catch(() => undefined);
}
