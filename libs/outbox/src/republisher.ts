import { Database } from '@app/database';
import { spellingsOf } from '@app/events';
import { Injectable, Logger } from '@nestjs/common';

const CONTENT = `event_id, aggregate_type, aggregate_id, event_type, payload,
  operation_id, operation_time, not_before, origin, traceparent`;

export interface Selection {
  aggregateType?: string;
  aggregateId?: string | undefined;
  since?: string | undefined;
  afterPosition?: string;
}

/** Publishes retained events again, under their own IDs. */
@Injectable()
export class Republisher {
  constructor(private readonly database: Database) {}

  /** Debezium publishes inserts, so each row is deleted and inserted again in one statement. */
  async republish(selection: Selection): Promise<number> {
    const { aggregateType, aggregateId, since } = selection;
    const [last] = await this.database.query<{ position: string | null }>(
      'SELECT max(position) AS position FROM outbox_events',
    );
    let republished = 0;
    let after = selection.afterPosition ?? '0';
    for (;;) {
      const moved = await this.database.query<{ position: string }>(
        `WITH old AS (
           DELETE FROM outbox_events WHERE position IN (
             SELECT position FROM outbox_events
             WHERE position > $1 AND position <= $2
               AND ($3::text IS NULL OR aggregate_type = $3)
               AND ($4::text[] IS NULL OR aggregate_id = ANY($4))
               AND ($5::timestamptz IS NULL OR created_at >= $5)
             ORDER BY position LIMIT 1000 FOR UPDATE)
           RETURNING *),
         again AS (INSERT INTO outbox_events (${CONTENT}) SELECT ${CONTENT} FROM old ORDER BY position)
         SELECT position FROM old ORDER BY position`,
        [
          after,
          last?.position,
          aggregateType,
          aggregateId && spellingsOf(aggregateId),
          since && new Date(since),
        ],
      );
      if (moved.length === 0) break;
      republished += moved.length;
      after = moved.at(-1)!.position;
    }
    Logger.warn('Republished', { republished, ...selection }, Republisher.name);
    return republished;
  }
}
