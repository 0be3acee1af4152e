import { Database, type Batcher, type Transaction } from '@app/database';
import { lowerUuids } from '@app/events';
import { crashPoint } from '@app/service';
import { Injectable } from '@nestjs/common';
import { hash } from 'node:crypto';
import { Counter } from 'prom-client';
import { ClaimRaceLost, Claims, type ClaimKey, type ClaimRow, type Holder } from './claims.js';
import { fingerprint, matchesInAnyCase } from './fingerprint.js';

/** Work to be done once for a scope and an operation ID. */
export interface Claim<Result = unknown> {
  scope: string;
  operationId: string;
  /** An event's operation has one. A request has none, and its claim is never pruned. */
  operationTime?: Date;
  /** Who sent the request. Each caller has operation IDs of its own. */
  caller?: string | undefined;
  /** What the operation asks for. The same ID with another intent is a conflict. */
  intent: unknown;
  /** Apply it even if it is older than the inbox can remember. */
  evenIfExpired?: boolean | undefined;
  /** Commit it together with other operations of its scope. */
  sharedTransaction?: boolean | undefined;
  /** Database work only: it can run again before it commits. */
  work(tx: Transaction): Result | Promise<Result>;
}

export type Outcome<Result = unknown> =
  { kind: 'applied' | 'replayed'; result: Result } | { kind: 'conflict' } | { kind: 'expired' };

const operations = new Counter({
  name: 'inbox_operations_total',
  help: 'Operations by outcome: applied, replayed, conflict or expired',
  labelNames: ['scope', 'outcome'],
});

/** Commits a claim, its work and its result together. It knows neither Kafka nor HTTP. */
@Injectable()
export class InboxService {
  private readonly batchers = new Map<string, Batcher<Claim[], Outcome[]>>();

  constructor(private readonly database: Database) {}

  /** Applies a claim in a new transaction. */
  async apply<Result>(claim: Claim<Result>): Promise<Outcome<Result>> {
    const [outcome] = await this.applyTogether([claim]);
    return outcome as Outcome<Result>;
  }

  /** Applies claims of one scope in order, in one new transaction. If one fails, they all do. */
  applyTogether(claims: Claim[]): Promise<Outcome[]> {
    const batcher = this.batcherFor(claims[0]!);
    const outcomes = claims[0]!.sharedTransaction ? batcher.add(claims) : batcher.addAlone(claims);
    return outcomes.catch((error: unknown) => {
      if (error instanceof ClaimRaceLost) return batcher.addAlone(claims);
      throw error;
    });
  }

  /** Applies a claim in a transaction that is open already. */
  async applyIn<Result>(tx: Transaction, claim: Claim<Result>): Promise<Outcome<Result>> {
    const [outcome] = await this.applyAll(tx, [claim]);
    return outcome as Outcome<Result>;
  }

  /** Stores again the claim of a request, from the `origin` of an event that it caused. */
  async restoreRequests(
    tx: Transaction,
    requests: { origin: string; reply: unknown }[],
  ): Promise<void> {
    const rows = requests.map(({ origin, reply }): ClaimRow => {
      const [consumerScope, operationId, intentFingerprint] = JSON.parse(origin) as [
        string,
        string,
        string,
      ];
      return {
        consumerScope,
        operationId,
        intentFingerprint,
        operationTime: null,
        resultJson: reply ?? null,
      };
    });
    const claims = new Claims(tx);
    await claims.load(rows);
    claims.claim(rows);
  }

  /** Each scope has its own, so that a slow handler holds up no other. */
  private batcherFor({ scope, operationTime }: Claim): Batcher<Claim[], Outcome[]> {
    if (!this.batchers.has(scope)) {
      const work = async (tx: Transaction, groups: Claim[][]): Promise<Outcome[][]> => {
        const outcomes = await this.applyAll(tx, groups.flat());
        let end = 0;
        return groups.map(({ length }) => outcomes.slice(end, (end += length)));
      };
      this.batchers.set(scope, this.database.batcher(work, { callersWait: !operationTime }));
    }
    return this.batchers.get(scope)!;
  }

  private async applyAll(tx: Transaction, wanted: Claim[]): Promise<Outcome[]> {
    const items = wanted.map((claim) => ({ claim, row: toRow(claim) }));
    const named = items.filter(({ claim }) => claim.caller !== undefined);
    const claims = new Claims(tx);
    await claims.load([...items.map(({ row }) => row), ...named.map(anonymous)]);
    // A request that was stored before the app named its callers is still that request.
    for (const item of named) {
      const earlier = claims.holderOf(anonymous(item));
      if (earlier && !claims.holderOf(item.row) && isSameIntent(earlier, item)) {
        item.row.consumerScope = earlier.consumerScope;
      }
    }
    claims.claim(items.map(({ row }) => row));
    await claims.releaseExpired(
      items.filter(({ claim }) => !claim.evenIfExpired).map(({ row }) => row),
    );

    const outcomes: Outcome[] = [];
    // One after another, since row locks do not separate handlers that share a transaction.
    for (const item of items) {
      const { claim, row } = item;
      const holder = claims.holderOf(row);
      if (holder === row) {
        if (items.length > 1) tx.nextItem();
        if (!claim.operationTime) {
          tx.origin = JSON.stringify([row.consumerScope, row.operationId, row.intentFingerprint]);
        }
        const result = await claim.work(tx);
        claims.complete(row, result);
        outcomes.push({ kind: 'applied', result });
      } else if (!holder) {
        outcomes.push({ kind: 'expired' });
      } else if (!isSameIntent(holder, item)) {
        outcomes.push({ kind: 'conflict' });
      } else if (holder.resultExpired) {
        outcomes.push({ kind: 'expired' });
      } else {
        outcomes.push({ kind: 'replayed', result: holder.resultJson });
      }
    }

    tx.beforeCommit(() => crashPoint('before-commit', () => wanted));
    tx.afterCommit(() => {
      outcomes.forEach(({ kind }, index) =>
        operations.inc({ scope: wanted[index]!.scope, outcome: kind }),
      );
    });
    return outcomes;
  }
}

interface Item {
  claim: Claim;
  row: ClaimRow;
}

function toRow({ scope, caller, operationId, operationTime, intent }: Claim): ClaimRow {
  return {
    operationId: lowerUuids(operationId),
    consumerScope:
      caller === undefined ? scope : `${scope} by ${hash('sha256', lowerUuids(caller))}`,
    intentFingerprint: fingerprint(intent),
    operationTime: operationTime ?? null,
    resultJson: null,
  };
}

function anonymous({ claim, row }: Item): ClaimKey {
  return { operationId: row.operationId, consumerScope: claim.scope };
}

function isSameIntent({ intentFingerprint: stored }: Holder, { claim, row }: Item): boolean {
  return stored === row.intentFingerprint || matchesInAnyCase(stored, claim.intent);
}
