import type { Transaction } from '@app/database';
import { lowerUuids } from '@app/events';
import { hash } from 'node:crypto';
import { Claims, type ClaimKey, type ClaimRow, type Holder } from './claims.js';
import { fingerprint, matchesInAnyCase } from './fingerprint.js';
import type { Claim, Outcome } from './inbox.service.js';

/** A claim, and the row that stands for it. */
export interface Item {
  claim: Claim;
  row: ClaimRow;
  /** It was unclaimed a moment ago. If that has changed, its INSERT fails. */
  isNew?: boolean;
}

export function toItem(claim: Claim): Item {
  const { scope, caller, operationId, operationTime, intent } = claim;
  const row = {
    operationId: lowerUuids(operationId),
    consumerScope:
      caller === undefined ? scope : `${scope} by ${hash('sha256', lowerUuids(caller))}`,
    intentFingerprint: fingerprint(intent),
    operationTime: operationTime ?? null,
    resultJson: null,
  };
  return { claim, row };
}

/** Claims each item that no one holds. */
export async function claimAll(tx: Transaction, items: Item[]): Promise<Claims> {
  const rows = items.map(({ row }) => row);
  for (const row of rows) row.resultJson = null; // An attempt that was rolled back may have left one.
  const named = items.filter(({ claim }) => claim.caller !== undefined);
  const claims = new Claims(tx);
  if (!items.every(({ isNew }) => isNew)) await claims.load([...rows, ...named.map(anonymous)]);
  // A request that was stored before the app named its callers is still that request.
  for (const item of named) {
    const earlier = claims.holderOf(anonymous(item));
    if (earlier && !claims.holderOf(item.row) && isSameIntent(earlier, item)) {
      item.row.consumerScope = earlier.consumerScope;
    }
  }
  claims.claim(rows);
  await claims.releaseExpired(
    items.filter(({ claim }) => !claim.evenIfExpired).map(({ row }) => row),
  );
  for (const { claim, row } of items) {
    if (claim.locks && claims.holderOf(row) === row) tx.willLock(claim.locks);
  }
  return claims;
}

/** The outcome of an operation whose claim has expired, or that has been applied before. */
export function repeatOf(holder: Holder | undefined, item: Item): Outcome {
  if (!holder) return { kind: 'expired' };
  if (!isSameIntent(holder, item)) return { kind: 'conflict' };
  return holder.resultExpired
    ? { kind: 'expired' }
    : { kind: 'replayed', result: holder.resultJson };
}

function anonymous({ claim, row }: Item): ClaimKey {
  return { operationId: row.operationId, consumerScope: claim.scope };
}

function isSameIntent({ intentFingerprint: stored }: Holder, { claim, row }: Item): boolean {
  return stored === row.intentFingerprint || matchesInAnyCase(stored, claim.intent);
}
