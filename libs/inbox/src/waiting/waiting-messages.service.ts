import { Database, type Batcher, type Transaction } from '@app/database';
import { Injectable } from '@nestjs/common';
import { uuidv7 } from 'uuidv7';
import type { History, NextStep } from '../events/attempts.js';
import type { ReceivedEvent } from '../events/receiver.js';
import { storable, toColumns, type StoredMessage } from '../events/stored-message.js';

type Wait = Extract<NextStep, { kind: 'wait' }>;

/** The messages of one type, either those that have failed or those that have not. */
export interface Queue {
  type: string;
  failed: boolean;
}

export interface Leased extends StoredMessage, History, Queue {
  id: string;
  /** Leases in a row that ended with no outcome, this one included. */
  leases: number;
}

/** Removing a key's first message must not miss a second that is being added at that moment. */
const LOCK = `SELECT pg_advisory_xact_lock(hashtext('waiting_messages'))`;

/**
 * Messages that wait in the database for a retry or for their time. Of the messages with one
 * ordering key, only the first has a `due_at`. The next one gets it when the first is removed.
 */
@Injectable()
export class WaitingMessagesService {
  private readonly adding: Batcher<[ReceivedEvent, Wait], void>;
  private readonly removing: Batcher<[id: string, signal: AbortSignal], void>;

  constructor(private readonly database: Database) {
    const options = { isolationLevel: 'READ COMMITTED' } as const;
    this.adding = database.batcher(
      (tx, items) => insert(tx, items).then(() => items.map(nothing)),
      options,
    );
    this.removing = database.batcher(async (tx, items) => {
      for (const [, signal] of items) signal.throwIfAborted();
      await remove(
        tx,
        items.map(([id]) => id),
      );
      return items.map(nothing);
    }, options);
  }

  /** Await it before adding the next message of the same key. */
  add(event: ReceivedEvent, wait: Wait): Promise<void> {
    return this.adding.add([event, wait]);
  }

  /** @param signal The gate's, from before the message was applied. A failover may have undone that. */
  remove(id: string, signal: AbortSignal): Promise<void> {
    return this.removing.add([id, signal]);
  }

  async keysAmong(keys: string[]): Promise<Set<string>> {
    if (keys.length === 0) return new Set();
    const rows = await this.database.query<{ key: string }>(
      `SELECT given.key FROM unnest($1::text[]) AS given (key),
         LATERAL (SELECT FROM waiting_messages WHERE ordering_key = given.key LIMIT 1) AS found
       WHERE EXISTS (SELECT FROM waiting_messages WHERE ordering_key IS NOT NULL)`,
      [keys],
    );
    return new Set(rows.map(({ key }) => key));
  }

  /** Takes due messages, up to `room` from each queue. A lease only saves work: claims guard it. */
  lease(queues: (Queue & { room: number })[], leaseMs: number): Promise<Leased[]> {
    return this.database.query<Leased>(
      `UPDATE waiting_messages SET due_at = now() + $2 * interval '1 ms', leases = leases + 1
       WHERE id = ANY (ARRAY(
         SELECT due.id FROM json_to_recordset($1) AS queue (type text, failed boolean, room int),
         LATERAL (
           SELECT id FROM waiting_messages
           WHERE event_type = queue.type AND (failures > 0) = queue.failed AND due_at <= now()
           ORDER BY due_at LIMIT queue.room FOR UPDATE SKIP LOCKED) AS due))
       RETURNING id, event_type AS type, failures > 0 AS failed, failures, leases,
         coalesce(1000 * extract(epoch FROM now() - failing_since), 0)::float AS "failingForMs",
         occurrence, key, value, headers`,
      [JSON.stringify(queues), leaseMs],
    );
  }

  async postpone(id: string, { delayMs, error }: Wait): Promise<void> {
    await this.database.query(
      `UPDATE waiting_messages SET due_at = now() + $2 * interval '1 ms', leases = 0,
         failures = failures + ($3::text IS NOT NULL)::int, error = coalesce($3, error),
         failing_since = coalesce(failing_since, CASE WHEN $3 IS NOT NULL THEN now() END)
       WHERE id = $1 AND due_at IS NOT NULL`,
      [id, delayMs, error === undefined ? null : storable(error)],
    );
  }
}

function nothing(): void {}

async function insert(tx: Transaction, items: [ReceivedEvent, Wait][]): Promise<void> {
  const rows = items.map(([{ message, type, orderingKey }, { delayMs, error }]) => {
    const { key, value, operationId, ...columns } = toColumns(message);
    return {
      ...columns,
      id: uuidv7(),
      type,
      operation: operationId,
      ordering: orderingKey,
      delay: delayMs,
      error: error === undefined ? null : storable(error),
      key: key?.toString('base64'),
      value: value?.toString('base64'),
    };
  });
  await tx.query(LOCK);
  await tx.query(
    `INSERT INTO waiting_messages (id, digest, event_type, operation_id, ordering_key, due_at,
       failures, error, failing_since, occurrence, key, value, headers)
     SELECT id, digest, type, operation, ordering,
       CASE WHEN earlier.found IS NULL THEN now() + delay * interval '1 ms' END,
       (error IS NOT NULL)::int, error, CASE WHEN error IS NOT NULL THEN now() END,
       occurrence::json, decode(key, 'base64'), decode(value, 'base64'), headers::json
     FROM json_to_recordset($1) AS given (id uuid, digest text, type text, operation text,
       ordering text, delay float, error text, occurrence text, key text, value text, headers text)
     LEFT JOIN LATERAL (
       SELECT true AS found FROM waiting_messages WHERE ordering_key = ordering LIMIT 1) AS earlier ON true
     ON CONFLICT (digest) DO NOTHING`,
    [JSON.stringify(rows)],
  );
}

async function remove(tx: Transaction, ids: string[]): Promise<void> {
  await tx.query(LOCK);
  const gone = await tx.query<{ key: string | null }>(
    'DELETE FROM waiting_messages WHERE id = ANY($1) RETURNING ordering_key AS key',
    [ids],
  );
  await tx.query(
    `UPDATE waiting_messages SET due_at = now() WHERE due_at IS NULL AND id = ANY (ARRAY(
       SELECT (SELECT id FROM waiting_messages WHERE ordering_key = given.key ORDER BY position LIMIT 1)
       FROM unnest($1::text[]) AS given (key)))`,
    [gone.map(({ key }) => key)],
  );
}
