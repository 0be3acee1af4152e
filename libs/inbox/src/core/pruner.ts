import { Database, prune } from '@app/database';
import {
  BadConfiguration,
  Checks,
  Chores,
  finding,
  RetentionSettings,
  SECOND,
  type Finding,
} from '@app/service';
import { Injectable } from '@nestjs/common';

/** Forgets old operations. The horizon moves in the same statement, so none is applied again. */
@Injectable()
export class InboxPruner {
  constructor(
    private readonly database: Database,
    private readonly retention: RetentionSettings,
    chores: Chores,
    checks: Checks,
  ) {
    const broken = compareRetention(retention).find(({ status }) => status === 'fail');
    if (broken) throw new BadConfiguration(`${broken.remedy}: expected ${broken.expected}`);
    chores.every(5 * SECOND, 'prune the inbox', () => this.prune());
    checks.retention.set('inbox', () => this.inspect());
  }

  prune(): Promise<void> {
    return prune(
      this.database,
      `WITH gone AS (
         DELETE FROM applied_operations WHERE ctid = ANY (ARRAY(
           SELECT ctid FROM applied_operations
           WHERE operation_time < now() - make_interval(days => $2)
           ORDER BY operation_time LIMIT $1 FOR UPDATE SKIP LOCKED))
         RETURNING operation_time),
       moved AS (
         UPDATE inbox_horizon
         SET pruned_through = greatest(pruned_through, (SELECT max(operation_time) FROM gone))
         WHERE EXISTS (SELECT FROM gone))
       SELECT FROM gone`,
      [this.retention.INBOX_RETENTION_DAYS],
    );
  }

  private async inspect(): Promise<Finding[]> {
    const [horizon] = await this.database.query<{ time: Date | null }>(
      'SELECT pruned_through AS time FROM inbox_horizon',
    );
    const time = horizon?.time?.getTime() ?? 0;
    const cutoff = new Date();
    cutoff.setUTCDate(cutoff.getUTCDate() - this.retention.OUTBOX_RETENTION_DAYS);
    return [
      ...compareRetention(this.retention),
      finding(time <= cutoff.getTime(), {
        name: 'pruning horizon',
        expected: 'older than any event that can be republished',
        actual: horizon?.time?.toISOString() ?? 'nothing pruned',
        remedy: 'Review the `expired` dead letters. Dead letters are kept until they are resolved',
      }),
    ];
  }
}

export function compareRetention({
  INBOX_RETENTION_DAYS: inbox,
  OUTBOX_RETENTION_DAYS: outbox,
  BACKUP_MAX_AGE_DAYS: backup,
}: RetentionSettings): Finding[] {
  return [
    finding(inbox >= outbox, {
      name: 'inbox identities',
      expected: `at least the ${outbox} days for which an event can be republished`,
      actual: `${inbox} days`,
      remedy: 'Raise INBOX_RETENTION_DAYS',
    }),
    finding(backup <= outbox, {
      name: 'oldest backup',
      expected: `a backup no older than the ${outbox} days for which an event can be republished`,
      actual: `${backup} days`,
      remedy: 'Raise OUTBOX_RETENTION_DAYS or lower BACKUP_MAX_AGE_DAYS',
    }),
  ];
}
