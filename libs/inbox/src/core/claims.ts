import type { Transaction } from '@app/database';
import { HOUR } from '@app/service';

export interface ClaimRow {
  scope: string;
  id: string;
  fingerprint: string;
  time?: Date | undefined;
}

export interface Stored {
  fingerprint: string;
  result: unknown;
}

/** Postgres stores no NUL, so it can be in neither part. */
export function nameOf({ scope, id }: Pick<ClaimRow, 'scope' | 'id'>): string {
  return `${id}\0${scope}`;
}

const GIVEN =
  'json_to_recordset($1) AS given(scope text, id text, fingerprint text, time timestamptz)';

/**
 * Returns the names of the claims that were won. A claim that another transaction holds waits
 * here for that transaction's end. The fixed order keeps two replicas from deadlocking.
 */
export async function insertClaims(tx: Transaction, claims: ClaimRow[]): Promise<Set<string>> {
  const won = await tx.query<ClaimRow>(
    `INSERT INTO applied_operations (consumer_scope, operation_id, intent_fingerprint, operation_time)
     SELECT * FROM ${GIVEN} ORDER BY id, scope
     ON CONFLICT DO NOTHING RETURNING consumer_scope AS scope, operation_id AS id`,
    [JSON.stringify(claims)],
  );
  return new Set(won.map(nameOf));
}

export async function readClaims(
  tx: Transaction,
  claims: ClaimRow[],
): Promise<Map<string, Stored>> {
  if (claims.length === 0) return new Map();
  const rows = await tx.query<ClaimRow & Stored>(
    `SELECT consumer_scope AS scope, operation_id AS id,
       intent_fingerprint AS fingerprint, result_json AS result
     FROM applied_operations WHERE operation_id = ANY($1)`,
    [claims.map(({ id }) => id)],
  );
  return new Map(rows.map((row) => [nameOf(row), row]));
}

/**
 * Gives up the won claims that are no younger than what has been pruned: those operations may
 * have been applied and forgotten. It is a statement after the insert, so that it sees the
 * horizon of any pruning that the insert could have overtaken.
 */
export async function releaseExpired(tx: Transaction, won: ClaimRow[]): Promise<string[]> {
  // Retention is a day at the least, so young operations need no look.
  const old = won.filter(({ time }) => time && time.getTime() < Date.now() - 12 * HOUR);
  if (old.length === 0) return [];
  const released = await tx.query<ClaimRow>(
    `DELETE FROM applied_operations USING ${GIVEN}
     WHERE operation_id = id AND consumer_scope = scope
       AND time <= (SELECT pruned_through FROM inbox_horizon)
     RETURNING scope, id`,
    [JSON.stringify(old)],
  );
  return released.map(nameOf);
}
