import { Database, prune } from '@app/database';
import {
  BadConfiguration,
  Checks,
  DAY,
  duration,
  finding,
  PeriodicTasks,
  SECOND,
  type Finding,
} from '@app/service';
import { Injectable } from '@nestjs/common';
import { Counter } from 'prom-client';
import type { Published } from './connector/connector.js';
import { Slot } from './connector/slot.js';
import { OutboxSettings } from './outbox.settings.js';

const looks = new Counter({
  name: 'outbox_prune_checks_total',
  help: 'Looks at the checkpoint, by whether it had advanced and so allowed pruning',
  labelNames: ['allowed'],
});

/**
 * Deletes outbox rows that are both published and past their retention. The evidence is the
 * checkpoint, which libs/kafka advances once it has seen the rows arrive in their topics.
 */
@Injectable()
export class OutboxPruner {
  private last: Published | undefined;

  constructor(
    private readonly database: Database,
    private readonly slot: Slot,
    private readonly config: OutboxSettings,
    tasks: PeriodicTasks,
    checks: Checks,
  ) {
    const { status, remedy, expected } = this.inspectBackups();
    if (status === 'fail') throw new BadConfiguration(`${remedy}: expected ${expected}`);
    tasks.every(3 * SECOND, 'prune the outbox', () => this.prune());
    checks.retention.set('outbox', () => this.inspect());
  }

  private async prune(): Promise<void> {
    const [checkpoint] = await this.database.query<Published>(
      'SELECT position, published_before::text AS "publishedBefore" FROM outbox_checkpoint',
    );
    const { position, publishedBefore } = checkpoint!;
    const allowed = this.last !== undefined && this.last.publishedBefore !== publishedBefore;
    this.last = checkpoint;
    looks.inc({ allowed: String(allowed) });
    if (!allowed) return;
    await prune(
      this.database,
      `DELETE FROM outbox_events
       WHERE position IN (SELECT position FROM outbox_events ORDER BY position LIMIT $1)
         AND position <= $2 AND created_at < least($3, now() - make_interval(days => $4))
       RETURNING 1`,
      [position, publishedBefore, this.config.OUTBOX_RETENTION_DAYS],
    );
  }

  private inspectBackups(): Finding {
    const { OUTBOX_RETENTION_DAYS: outbox, BACKUP_MAX_AGE_DAYS: backup } = this.config;
    return finding(backup <= outbox, {
      name: 'oldest backup',
      expected: `a backup no older than the ${outbox} days for which an event can be republished`,
      actual: `${backup} days`,
      remedy: 'Raise OUTBOX_RETENTION_DAYS or lower BACKUP_MAX_AGE_DAYS',
    });
  }

  private async inspect(): Promise<Finding[]> {
    const [limit] = await this.database.query<{ size: string }>(
      `SELECT current_setting('max_slot_wal_keep_size') AS size`,
    );
    const slot = await this.slot.read();
    return [
      this.inspectBackups(),
      finding(slot !== undefined, {
        name: 'outbox rows and slot',
        expected: 'a slot, without which no row is pruned',
        actual: `rows kept ${duration(this.config.OUTBOX_RETENTION_DAYS * DAY)}; ${slot ? 'a' : 'no'} slot`,
        remedy: 'Start the connector: it makes a new slot and publishes the retained rows',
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
