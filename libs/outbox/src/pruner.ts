import { Database, prune } from '@app/database';
import {
  Checks,
  Chores,
  DAY,
  duration,
  finding,
  RetentionSettings,
  SECOND,
  type Finding,
} from '@app/service';
import { Injectable } from '@nestjs/common';
import { Counter } from 'prom-client';
import { Slot, type SlotState } from './slot.js';

const looks = new Counter({
  name: 'outbox_prune_checks_total',
  help: 'Looks at the slot, by whether it allowed pruning',
  labelNames: ['allowed'],
});

/**
 * Whether Kafka has every row that had committed at an earlier look. The stream must be the same:
 * a slot that was made anew starts out confirmed, before its snapshot has been published.
 */
export function hasPublished(then: SlotState, now: SlotState): boolean {
  const sameStream = now.streamer !== null && now.streamer === then.streamer;
  return sameStream && BigInt(now.confirmed ?? 0) > BigInt(then.written);
}

/** Deletes outbox rows that are both published and past their retention. */
@Injectable()
export class OutboxPruner {
  private checkpoint: SlotState | undefined;

  constructor(
    private readonly database: Database,
    private readonly slot: Slot,
    private readonly retention: RetentionSettings,
    chores: Chores,
    checks: Checks,
  ) {
    chores.every(3 * SECOND, 'prune the outbox', () => this.prune());
    checks.retention.set('outbox', () => this.inspect());
  }

  private async prune(): Promise<void> {
    const [then, now] = [this.checkpoint, await this.slot.read()];
    if (!then || !now || now.streamer !== then.streamer) this.checkpoint = now;
    const allowed = then && now && hasPublished(then, now);
    looks.inc({ allowed: String(Boolean(allowed)) });
    if (!allowed) return;
    this.checkpoint = now;
    await prune(
      this.database,
      `DELETE FROM outbox_events
       WHERE position IN (SELECT position FROM outbox_events ORDER BY position LIMIT $1)
         AND created_at < least($2, now() - make_interval(days => $3))
       RETURNING 1`,
      [then.settledBefore, this.retention.OUTBOX_RETENTION_DAYS],
    );
  }

  private async inspect(): Promise<Finding[]> {
    const [limit] = await this.database.query<{ size: string }>(
      `SELECT current_setting('max_slot_wal_keep_size') AS size`,
    );
    const slot = await this.slot.read();
    return [
      finding(slot !== undefined, {
        name: 'outbox rows and slot',
        expected: 'a slot, without which no row is pruned',
        actual: `rows kept ${duration(this.retention.OUTBOX_RETENTION_DAYS * DAY)}; ${slot ? 'a' : 'no'} slot`,
        remedy: 'Start the connector: it makes a new slot and publishes every retained row',
      }),
      finding(limit?.size !== '-1', {
        name: 'WAL kept for the slot',
        expected: 'a limit, so that a stopped connector cannot fill the disk',
        actual: limit?.size === '-1' ? 'no limit' : String(limit?.size),
        remedy: 'Set max_slot_wal_keep_size in Postgres',
      }),
    ];
  }
}
