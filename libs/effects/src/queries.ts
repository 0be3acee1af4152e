import type { Database, Transaction } from '@app/database';
import type { Effect } from './effect.js';

const COLUMNS = `id, operation_id AS "operationId", request, status, goal, steered_at AS "steeredAt",
  generation, authorised_at AS "authorisedAt", sealed, lag_ms AS "lagMs", due_at AS "dueAt", version,
  receipt, attempts, traceparent`;

/** Due times go by the database's clock, which all replicas share. */
export type Locked = Effect & { now: Date };

export function lease(database: Database, count: number, leaseMs: number): Promise<Effect[]> {
  return database.query<Effect>(
    `UPDATE external_effects SET due_at = now() + $2 * interval '1 ms', version = version + 1
     WHERE ctid = ANY (ARRAY(
       SELECT ctid FROM external_effects WHERE due_at <= now()
       ORDER BY due_at LIMIT $1 FOR UPDATE SKIP LOCKED))
     RETURNING ${COLUMNS}`,
    [count, leaseMs],
  );
}

export function lock(
  tx: Transaction,
  ids: string[],
  option: '' | 'SKIP LOCKED' = '',
): Promise<Locked[]> {
  return tx.query<Locked>(
    `SELECT ${COLUMNS}, now() FROM external_effects WHERE id = ANY($1) FOR UPDATE ${option}`,
    [ids],
  );
}
