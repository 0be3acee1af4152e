import { Database } from '@app/database';
import { HOUR, PeriodicTasks } from '@app/service';
import { Injectable } from '@nestjs/common';
import { InboxSettings } from '../inbox.settings.js';

/** Small enough that a batch never holds up live work. */
const PAGES_PER_BATCH = 200;

/** Deletes old replies. Their keys and fingerprints stay, so a late retry repeats no work. */
@Injectable()
export class ReplyPruner {
  constructor(
    private readonly database: Database,
    private readonly config: InboxSettings,
    tasks: PeriodicTasks,
  ) {
    tasks.every(HOUR, 'prune the stored replies', () => this.prune());
  }

  /** It reads the table page by page. An index for it would slow down every request. */
  async prune(): Promise<void> {
    const { REPLY_RETENTION_DAYS: days } = this.config;
    if (days === undefined) return;
    const [table] = await this.database.query<{ pages: string }>(
      `SELECT pg_relation_size('applied_operations') / current_setting('block_size')::int AS pages`,
    );
    for (let page = 0; page < Number(table!.pages); page += PAGES_PER_BATCH) {
      await this.database.query(
        `UPDATE applied_operations SET result_json = NULL, result_expired = true
         WHERE ctid >= $1::tid AND ctid < $2::tid
           AND operation_time IS NULL AND result_json IS NOT NULL
           AND applied_at < now() - make_interval(days => $3)`,
        [`(${page},0)`, `(${page + PAGES_PER_BATCH},0)`, days],
      );
    }
  }
}
