import { Database } from '@app/database';
import { topicOf } from '@app/events';
import { hasPublished, type Published, type SlotState } from '@app/outbox';
import { backoffMs, Checks, MINUTE, PeriodicTasks, SECOND } from '@app/service';
import { Injectable } from '@nestjs/common';
import type { Position } from '../admin/topics.js';
import { OwnOutbox, type OutboxParts } from '../own-outbox.js';
import { INCARNATION } from './identity.js';
import { RecoverMethods } from './recover-methods.js';
import { TopicLog } from './topic-log.js';

export interface Checkpoint {
  position: string;
  /** None before the first checkpoint. */
  ends: Position[] | null;
}

interface Sample {
  aggregate: string;
  key: string;
  id: string;
  createdAt: Date;
}

interface Candidate extends Checkpoint {
  slot: SlotState;
  signal: AbortSignal;
}

/**
 * Every few seconds, stores how far the outbox has been published, and where its topics ended then.
 * Pruning stops at the first. A recovery reads the topics back from the second.
 *
 * The slot also advances past rows that the connector drops. So a checkpoint needs more evidence:
 * the first and the last new row of each aggregate must be found in its topic.
 */
@Injectable()
export class OutboxCheckpoint {
  private candidate: Candidate | undefined;
  private readonly topics = new Set<string>();
  private shortfall = { count: 0, cause: '', retryAt: 0 };

  constructor(
    private readonly database: Database,
    private readonly log: TopicLog,
    private readonly methods: RecoverMethods,
    outbox: OwnOutbox,
    tasks: PeriodicTasks,
    checks: Checks,
  ) {
    tasks.every(2 * SECOND, 'checkpoint the outbox', async () => {
      const parts = outbox.find();
      if (parts && !database.gate.closedBecause && Date.now() >= this.shortfall.retryAt)
        await this.advance(parts);
    });
    // One shortfall can be a transaction that committed late, or a topic that was made anew.
    checks.pipeline.set('outbox', async () => {
      if (this.shortfall.count > 1) throw new Error(this.shortfall.cause);
    });
  }

  async read(): Promise<Checkpoint> {
    const [checkpoint] = await this.database.query<Checkpoint>(
      'SELECT position, ends FROM outbox_checkpoint',
    );
    return checkpoint!;
  }

  /** The rows that Kafka still has. Nothing is known of that if a topic has lost records. */
  async stillPublished(): Promise<Published | undefined> {
    const [row] = await this.database.query<Published & { ends: Position[] }>(
      `SELECT position, published_before::text AS "publishedBefore", confirmed_ends AS ends
       FROM outbox_checkpoint WHERE confirmed_ends IS NOT NULL`,
    );
    return row && (await this.log.outOfReach(row.ends)).length === 0 ? row : undefined;
  }

  /** The topics that this service is known to publish to. */
  topicsOf({ ends }: Checkpoint): Set<string> {
    return new Set([
      ...this.methods.topics(),
      ...this.topics,
      ...(ends ?? []).map(({ topic }) => topic),
    ]);
  }

  private async advance(outbox: OutboxParts): Promise<void> {
    const { candidate } = this;
    const slot = await outbox.slot.read();
    if (!slot?.streamer) return;
    if (candidate && !candidate.signal.aborted && candidate.slot.streamer === slot.streamer) {
      if (!hasPublished(candidate.slot, slot)) return;
      await this.confirm(candidate, outbox);
    }
    this.candidate = await this.propose(outbox);
  }

  /**
   * It reads the topics' ends, then the last position, then the slot. Later rows therefore reach
   * Kafka after those ends, and earlier rows lie before the slot's WAL position.
   */
  private async propose({ slot }: OutboxParts): Promise<Candidate | undefined> {
    const { signal } = this.database.gate;
    const ends = await this.ends(await this.read());
    const [last] = await this.database.query<{ position: string }>(
      'SELECT coalesce(max(position), 0) AS position FROM outbox_events',
    );
    const state = await slot.read();
    return state && { position: last!.position, ends, slot: state, signal };
  }

  private async confirm(candidate: Candidate, { republisher }: OutboxParts): Promise<void> {
    const stored = await this.read();
    const samples = await this.samples(stored, candidate);
    const missing = new Set<string>();
    for (const sample of samples) {
      this.topics.add(topicOf(sample));
      if (!(await this.hasArrived(sample, stored))) missing.add(sample.aggregate);
    }
    // Republishing gives those rows positions after the checkpoint, so they are not pruned yet.
    for (const aggregateType of missing) {
      await republisher.republish({ aggregateType, afterPosition: stored.position });
    }
    const count = missing.size > 0 ? this.shortfall.count + 1 : 0;
    this.shortfall = {
      count,
      cause: `The connector passes outbox rows that do not arrive in ${[...missing].map((aggregate) => topicOf({ aggregate })).join(', ')}`,
      retryAt: count && Date.now() + backoffMs(count, MINUTE),
    };
    await this.store(candidate, await this.ends(stored));
  }

  /** It reads only the two ends of the range, which is long after an outage. */
  private samples(from: Checkpoint, to: Checkpoint): Promise<Sample[]> {
    const range =
      'SELECT position, aggregate_type FROM outbox_events WHERE position > $1 AND position <= $2';
    return this.database.query<Sample>(
      `SELECT aggregate_type AS aggregate, aggregate_id AS key, event_id AS id, created_at AS "createdAt"
       FROM outbox_events WHERE position = ANY (ARRAY(
         SELECT min(position) FROM (${range} AND $3 ORDER BY 1 LIMIT 1000) AS first GROUP BY aggregate_type
         UNION ALL
         SELECT max(position) FROM (${range} ORDER BY 1 DESC LIMIT 1000) AS last GROUP BY aggregate_type))`,
      // Before the first checkpoint, the oldest rows may be older than their topic's history.
      [from.position, to.position, from.ends !== null],
    );
  }

  private async hasArrived(row: Sample, { ends }: Checkpoint): Promise<boolean> {
    const topic = topicOf(row);
    const starts =
      ends ?? (await this.log.positionsAt(topic, new Date(row.createdAt.getTime() - MINUTE)));
    return this.log.holds(topic, starts, row);
  }

  /** It stores nothing if the database has changed, since a recovery needs the last checkpoint. */
  private store({ position, ends, slot, signal }: Candidate, confirmed: Position[]): Promise<void> {
    return this.database.transaction(async (tx) => {
      signal.throwIfAborted();
      await tx.query(
        `UPDATE outbox_checkpoint SET position = greatest(position, $1), ends = $2, published_before = $3,
           confirmed_ends = $4
         WHERE published_before <= $3 AND (SELECT incarnation FROM database_identity) = ${INCARNATION}`,
        [position, JSON.stringify(ends), slot.settledBefore, JSON.stringify(confirmed)],
      );
    });
  }

  private async ends(stored: Checkpoint): Promise<Position[]> {
    const extents = await this.log.extents(this.topicsOf(stored));
    return extents.map(({ topic, partition, high }) => ({
      topic,
      partition,
      offset: String(high),
    }));
  }
}
