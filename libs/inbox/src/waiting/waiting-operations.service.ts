import { Database, toPage } from '@app/database';
import { liveGauge, type Page, type PageQuery } from '@app/service';
import { Injectable } from '@nestjs/common';
import { NonRetryableError } from '../core/non-retryable.error.js';
import { DeadLettersService } from '../dead-letters/dead-letters.service.js';
import { toMessage, type StoredMessage } from '../events/stored-message.js';
import { WAITING_REASONS, type WaitingMessageView, type WaitingReason } from './waiting-message.js';
import { WaitingMessagesService } from './waiting-messages.service.js';

const REASON = `CASE WHEN due_at IS NULL THEN 'behind' WHEN failures > 0 THEN 'retrying' ELSE 'scheduled' END`;

interface Listing extends PageQuery {
  id?: string;
  reason?: WaitingReason | undefined;
  operationId?: string | undefined;
}

/** What an operator sees of the waiting messages, and can do about them. */
@Injectable()
export class WaitingOperationsService {
  constructor(
    private readonly database: Database,
    private readonly waiting: WaitingMessagesService,
    private readonly letters: DeadLettersService,
  ) {
    liveGauge(
      'inbox_waiting_messages',
      'Messages that wait for a retry or a time',
      ['reason'],
      () =>
        database.query(
          `SELECT reason, coalesce(count, 0)::int AS value FROM unnest($1::text[]) AS reason
         LEFT JOIN (SELECT ${REASON} AS reason, count(*) FROM waiting_messages GROUP BY 1) AS counts USING (reason)`,
          [WAITING_REASONS],
        ),
    );
    liveGauge(
      'inbox_oldest_failure_seconds',
      'For how long the oldest retried message has failed',
      [],
      () =>
        database.query(
          'SELECT coalesce(extract(epoch FROM now() - min(failing_since)), 0)::float AS value FROM waiting_messages',
        ),
    );
  }

  async list({
    id,
    reason,
    operationId,
    cursor,
    limit,
  }: Listing): Promise<Page<WaitingMessageView>> {
    const rows = await this.database.query<WaitingMessageView>(
      `SELECT id, ${REASON} AS reason, event_type AS type, operation_id AS "operationId",
         ordering_key AS "orderingKey", failures, error, failing_since AS "failingSince",
         due_at AS "dueAt", created_at AS "createdAt"
       FROM waiting_messages
       WHERE ($1::uuid IS NULL OR id = $1) AND ($2::text IS NULL OR ${REASON} = $2)
         AND ($3::text IS NULL OR operation_id = $3) AND ($4::uuid IS NULL OR id < $4)
       ORDER BY id DESC LIMIT $5`,
      [id, reason, operationId, cursor, limit + 1],
    );
    return toPage(rows, limit);
  }

  /** Makes one failing message due, or all of them. Returns how many were not due already. */
  async retryNow(id?: string): Promise<number> {
    const [row] = await this.database.query<{ count: number }>(
      `WITH due AS (
         UPDATE waiting_messages SET due_at = now()
         WHERE failures > 0 AND due_at > now() AND leases = 0 AND ($1::uuid IS NULL OR id = $1)
         RETURNING 1)
       SELECT count(*)::int FROM due`,
      [id],
    );
    return row!.count;
  }

  async park(id: string): Promise<void> {
    const { signal } = this.database.gate;
    const [row] = await this.database.query<StoredMessage & { error: string | null }>(
      'SELECT occurrence, key, value, headers, error FROM waiting_messages WHERE id = $1',
      [id],
    );
    if (!row) return;
    await this.letters.park(
      toMessage(row),
      new NonRetryableError(row.error ?? 'An operator parked it'),
    );
    await this.waiting.remove(id, signal);
  }
}
