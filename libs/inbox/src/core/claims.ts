import { textArray, type Transaction } from '@app/database';
import { HOUR } from '@app/service';
import { AppliedOperation } from '../inbox.schema.js';

export type ClaimRow = Omit<AppliedOperation, 'appliedAt'>;
type Key = Pick<ClaimRow, 'operationId' | 'consumerScope'>;
type Holder = Key & Pick<ClaimRow, 'intentFingerprint' | 'resultJson'>;

const KEY = 'operation_id AS "operationId", consumer_scope AS "consumerScope"';
const GIVEN = 'unnest($1::text[], $2::text[]) AS given (id, scope)';
const IS_GIVEN = 'operation_id = id AND consumer_scope = scope';

function keysOf(rows: Key[]): Buffer[] {
  return [rows.map((row) => row.operationId), rows.map((row) => row.consumerScope)].map(textArray);
}

function compare(one: Key, other: Key): number {
  const part = one.operationId === other.operationId ? 'consumerScope' : 'operationId';
  return one[part] < other[part] ? -1 : 1;
}

/**
 * The claims of one transaction. Their primary key is the guard. They are inserted before any
 * statement of a handler, so of two transactions with one claim the second waits for the first,
 * and starts again if that one commits.
 */
export class Claims {
  private readonly holders = new Map<string, Map<string, Holder>>();
  private inserted = false;

  constructor(private readonly tx: Transaction) {}

  /** Of several rows with one key the first claims it, unless a stored one has. */
  async stake(rows: ClaimRow[]): Promise<void> {
    // LIMIT makes it one look at the index for each, even where the table has no statistics yet.
    const stored = await this.tx.query<Holder>(
      `SELECT ${KEY}, intent_fingerprint AS "intentFingerprint", result_json AS "resultJson"
       FROM ${GIVEN}, LATERAL (SELECT * FROM applied_operations WHERE ${IS_GIVEN} LIMIT 1) AS stored`,
      keysOf(rows),
    );
    for (const row of [...stored, ...rows]) {
      if (!this.holderOf(row)) this.scopeOf(row).set(row.operationId, row);
    }
    const fresh = rows.filter((row) => this.holderOf(row) === row);
    this.tx.reserve(AppliedOperation, () => {
      this.inserted = true;
      return fresh.sort(compare); // A fixed order keeps two replicas from deadlocking.
    });
  }

  /**
   * Gives up new claims that are no younger than what has been pruned: those operations may have
   * been applied and forgotten. It is a statement after the insert, so that it sees the horizon
   * of any pruning that the insert could have overtaken.
   */
  async releaseExpired(rows: ClaimRow[]): Promise<void> {
    // Retention is a day at the least, so young operations need no look.
    const young = Date.now() - 12 * HOUR;
    const old = rows.filter(
      (row) => (row.operationTime?.getTime() ?? young) < young && this.holderOf(row) === row,
    );
    if (old.length === 0) return;
    const released = await this.tx.query<Key>(
      `DELETE FROM applied_operations USING ${GIVEN}
       WHERE ${IS_GIVEN} AND operation_time <= (SELECT pruned_through FROM inbox_horizon)
       RETURNING ${KEY}`,
      keysOf(old),
    );
    for (const key of released) this.scopeOf(key).delete(key.operationId);
  }

  /** The row that has this claim, or none if the claim has expired. */
  holderOf(key: Key): Holder | undefined {
    return this.scopeOf(key).get(key.operationId);
  }

  /** While every write so far is deferred, the result goes in with the claim at no cost. */
  complete(row: ClaimRow, resultJson: unknown): void {
    if (resultJson === undefined) return;
    row.resultJson = resultJson;
    if (!this.inserted) return;
    const { operationId, consumerScope } = row;
    this.tx.updateLater(AppliedOperation, { operationId, consumerScope, resultJson });
  }

  private scopeOf({ consumerScope }: Key): Map<string, Holder> {
    if (!this.holders.has(consumerScope)) this.holders.set(consumerScope, new Map());
    return this.holders.get(consumerScope)!;
  }
}
