import { Database, prune } from '@app/database';
import { PeriodicTasks, SECOND } from '@app/service';
import { Injectable } from '@nestjs/common';
import { InboxSettings } from '../inbox.settings.js';

/** Forgets old operations. The horizon moves in the same statement, so none is applied again. */
@Injectable()
export class InboxPruner {
  constructor(
    private readonly database: Database,
    private readonly config: InboxSettings,
    tasks: PeriodicTasks,
  ) {
    tasks.every(5 * SECOND, 'prune the inbox', () => this.prune());
  }

  /** The time of the youngest operation that has been pruned. */
  async horizon(): Promise<Date | null> {
    const [horizon] = await this.database.query<{ time: Date | null }>(
      'SELECT pruned_through AS time FROM inbox_horizon',
    );
    return horizon!.time;
  }

  private prune(): Promise<void> {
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
      [this.config.INBOX_RETENTION_DAYS],
    );
  }
}
