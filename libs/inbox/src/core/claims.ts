import {
  DatabaseBusy,
  LOCK_TIMEOUT,
  postgresError,
  UNIQUE_VIOLATION,
  type Database,
  type Transaction,
} from '@app/database';
import { HOUR } from '@app/service';
import { AppliedOperation } from './applied-operation.entity.js';

export type ClaimRow = Omit<AppliedOperation, 'appliedAt' | 'resultExpired'>;
export type ClaimKey = Pick<ClaimRow, 'operationId' | 'consumerScope'>;
export type Holder = ClaimKey &
  Pick<ClaimRow, 'intentFingerprint' | 'resultJson'> & { resultExpired?: boolean };

/** Another transaction has committed one of these claims first. A new attempt will replay it. */
export class ClaimRaceLost extends DatabaseBusy {}
/** Another transaction holds one of these claims, and has not ended. */
export class ClaimInProgress extends DatabaseBusy {}

const KEY = 'operation_id AS "operationId", consumer_scope AS "consumerScope"';
const GIVEN = 'unnest($1::text[], $2::text[]) AS given (id, scope)';
const IS_GIVEN = 'operation_id = id AND consumer_scope = scope';

/**
 * The claims of one transaction. The primary key of `applied_operations` prevents duplicates:
 * of two transactions that insert one claim, the second waits, and fails if the first commits.
 */
export class Claims {
  private readonly holders = new Map<string, Map<string, Holder>>();
  private inserted = false;

  constructor(private readonly tx: Transaction) {}

  /** Reads the claims that are stored already. It only saves work, and guards nothing. */
  async load(keys: ClaimKey[]): Promise<void> {
    for (const row of await readClaims(this.tx, keys)) this.scopeOf(row).set(row.operationId, row);
  }

  /**
   * Claims each key that no one holds. The INSERT goes ahead of the handlers' first statement.
   * It waits until then so that it can carry the results that are known by then.
   */
  claim(rows: ClaimRow[]): void {
    for (const row of rows) if (!this.holderOf(row)) this.scopeOf(row).set(row.operationId, row);
    const fresh = rows.filter((row) => this.holderOf(row) === row);
    // A fixed order keeps two replicas from deadlocking.
    if (fresh.length > 0) this.tx.beforeNextStatement(() => this.insert(fresh.sort(compare)));
  }

  private async insert(rows: ClaimRow[]): Promise<void> {
    this.inserted = true;
    try {
      await this.tx.execute({
        name: 'claim',
        text: `INSERT INTO applied_operations
                 (operation_id, consumer_scope, intent_fingerprint, result_json, operation_time)
               SELECT unnest($1::text[]), unnest($2::text[]), unnest($3::text[]),
                 unnest($4::text[])::json, unnest($5::text[])::timestamptz`,
        values: [
          ...columnsOf(rows),
          rows.map((row) => row.intentFingerprint),
          rows.map(({ resultJson }) => (resultJson === null ? null : JSON.stringify(resultJson))),
          rows.map((row) => row.operationTime?.toISOString() ?? null),
        ],
      });
    } catch (error) {
      const { code, where } = postgresError(error) ?? {};
      if (code === UNIQUE_VIOLATION) throw new ClaimRaceLost(error);
      // Postgres says where it waited if that was for a row, and not if the table is locked.
      throw code === LOCK_TIMEOUT && where ? new ClaimInProgress(error) : error;
    }
  }

  /**
   * Removes new claims whose time is at or before the pruning horizon: those operations may have
   * been applied and forgotten. It runs after the INSERT, so that it also sees a pruning that
   * committed in between.
   */
  async releaseExpired(rows: ClaimRow[]): Promise<void> {
    // Retention is a day at the least, so young operations need no check.
    const young = Date.now() - 12 * HOUR;
    const old = rows.filter(
      (row) => (row.operationTime?.getTime() ?? young) < young && this.holderOf(row) === row,
    );
    if (old.length === 0) return;
    const released = await this.tx.query<ClaimKey>(
      `DELETE FROM applied_operations USING ${GIVEN}
       WHERE ${IS_GIVEN} AND operation_time <= (SELECT pruned_through FROM inbox_horizon)
       RETURNING ${KEY}`,
      columnsOf(old),
    );
    for (const key of released) this.scopeOf(key).delete(key.operationId);
  }

  /** The row that has this claim, or none if the claim has expired. */
  holderOf(key: ClaimKey): Holder | undefined {
    return this.scopeOf(key).get(key.operationId);
  }

  /** Stores a handler's result: with the INSERT if that is still to come, or else by an UPDATE. */
  complete(row: ClaimRow, resultJson: unknown): void {
    if (resultJson === undefined) return;
    row.resultJson = resultJson;
    if (!this.inserted) return;
    const { operationId, consumerScope } = row;
    this.tx.updateLater(AppliedOperation, { operationId, consumerScope, resultJson });
  }

  private scopeOf({ consumerScope }: ClaimKey): Map<string, Holder> {
    return this.holders.getOrInsertComputed(consumerScope, () => new Map());
  }
}

export function readClaims(from: Database | Transaction, keys: ClaimKey[]): Promise<Holder[]> {
  // LIMIT makes it one index lookup for each, even where the table has no statistics yet.
  return from.query<Holder>(
    `SELECT ${KEY}, intent_fingerprint AS "intentFingerprint", result_json AS "resultJson",
       result_expired AS "resultExpired"
     FROM ${GIVEN}, LATERAL (SELECT * FROM applied_operations WHERE ${IS_GIVEN} LIMIT 1) AS stored`,
    columnsOf(keys),
  );
}

function columnsOf(rows: ClaimKey[]): string[][] {
  return [rows.map((row) => row.operationId), rows.map((row) => row.consumerScope)];
}

function compare(one: ClaimKey, other: ClaimKey): number {
  const part = one.operationId === other.operationId ? 'consumerScope' : 'operationId';
  return one[part] < other[part] ? -1 : 1;
}
