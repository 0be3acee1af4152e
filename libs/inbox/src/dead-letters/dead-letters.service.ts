import { Database, toPage, type Batcher, type Transaction } from '@app/database';
import { liveGauge, type Page } from '@app/service';
import { Injectable, Logger } from '@nestjs/common';
import { uuidv7 } from 'uuidv7';
import { REASONS, type NonRetryableError, type Reason } from '../core/non-retryable.error.js';
import type { Message } from '../events/message.js';
import { storable, toColumns } from '../events/stored-message.js';
import type { DeadLetter } from './dead-letter.js';

/** A page ends early once its records add up to this. */
const MAX_PAGE_BYTES = 4 * 1024 * 1024;

export interface LetterQuery {
  id?: string | undefined;
  status?: DeadLetter['status'] | undefined;
  reason?: Reason | undefined;
  operationId?: string | undefined;
  cursor?: string | undefined;
  limit: number;
}

/** Messages that could not be applied, kept byte for byte. */
@Injectable()
export class DeadLettersService {
  private readonly parking: Batcher<[Message, NonRetryableError], void>;

  constructor(private readonly database: Database) {
    this.parking = database.batcher(async (tx, letters) => {
      for (const letter of letters) await insert(tx, ...letter);
      return letters.map((): void => undefined);
    });
    liveGauge('inbox_dead_letters', 'Open dead letters', ['reason'], async () =>
      Object.entries(await this.count()).map(([reason, value]) => ({ reason, value })),
    );
  }

  park(message: Message, refusal: NonRetryableError): Promise<void> {
    return this.parking.add([message, refusal]);
  }

  async list(query: LetterQuery, order: 'ASC' | 'DESC' = 'DESC'): Promise<Page<DeadLetter>> {
    const { id, status, reason, operationId, cursor, limit } = query;
    const matches = await this.database.query<{ id: string; bytes: number }>(
      `SELECT id, coalesce(length(key), 0) + coalesce(length(value), 0) + length(headers::text) AS bytes
       FROM dead_letters
       WHERE ($1::uuid IS NULL OR id = $1) AND ($2::text IS NULL OR status = $2)
         AND ($3::text IS NULL OR reason = $3) AND ($4::text IS NULL OR operation_id = $4)
         AND ($5::uuid IS NULL OR id ${order === 'ASC' ? '>' : '<'} $5)
       ORDER BY id ${order} LIMIT $6`,
      [id, status, reason, operationId, cursor, limit + 1],
    );
    let total = 0;
    const fitting = matches.filter(({ bytes }) => (total += bytes) - bytes < MAX_PAGE_BYTES);
    const { items, nextCursor } = toPage(matches, Math.min(limit, fitting.length));
    const letters = await this.database.query<DeadLetter>(
      `SELECT id, status, reason, error, operation_id AS "operationId", occurrence, key, value,
         headers, note, created_at AS "createdAt", resolved_at AS "resolvedAt"
       FROM dead_letters WHERE id = ANY($1) ORDER BY id ${order}`,
      [items.map((item) => item.id)],
    );
    return { items: letters, nextCursor };
  }

  async count(): Promise<Record<Reason, number>> {
    const rows = await this.database.query<{ reason: Reason; count: number }>(
      `SELECT reason, count(*)::int FROM dead_letters WHERE status = 'open' GROUP BY reason`,
    );
    const countOf = (reason: Reason): number =>
      rows.find((row) => row.reason === reason)?.count ?? 0;
    return Object.fromEntries(REASONS.map((each) => [each, countOf(each)])) as Record<
      Reason,
      number
    >;
  }

  async close(ids: string[], status: 'redriven' | 'discarded', note?: string): Promise<void> {
    await this.database.query(
      `UPDATE dead_letters SET status = $2, note = $3, resolved_at = now()
       WHERE id = ANY($1) AND status = 'open'`,
      [ids, status, note],
    );
  }

  async refuseAgain(id: string, refusal: NonRetryableError): Promise<void> {
    await this.database.query('UPDATE dead_letters SET reason = $2, error = $3 WHERE id = $1', [
      id,
      refusal.reason,
      storable(refusal.message),
    ]);
  }
}

async function insert(
  tx: Transaction,
  message: Message,
  refusal: NonRetryableError,
): Promise<void> {
  const { digest, operationId, occurrence, key, value, headers } = toColumns(message);
  const error = storable(refusal.message);
  await tx.query(
    `INSERT INTO dead_letters AS old (id, digest, reason, error, operation_id, occurrence, key, value, headers)
     VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) ON CONFLICT (digest)
     DO UPDATE SET status = 'open', reason = $3, error = $4, resolved_at = NULL
     WHERE old.status <> 'discarded'`,
    [uuidv7(), digest, refusal.reason, error, operationId, occurrence, key, value, headers],
  );
  const about = { operationId, cause: error, ...message.occurrence };
  tx.afterCommit(() => Logger.warn(`Parked as ${refusal.reason}`, about, 'Inbox'));
}
