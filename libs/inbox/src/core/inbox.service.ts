import { Database, type Batcher, type RowKey, type Transaction } from '@app/database';
import { crashPoint } from '@app/service';
import { Injectable } from '@nestjs/common';
import DataLoader from 'dataloader';
import { Counter } from 'prom-client';
import { ClaimRaceLost, Claims, readClaims, type ClaimKey, type ClaimRow } from './claims.js';
import { claimAll, repeatOf, toItem, type Item } from './items.js';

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
  /** A row that the work asks of `tx.lock`. A shared transaction locks all such rows at once. */
  locks?: RowKey | undefined;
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
  private readonly batchers = new Map<string, Batcher<Item[], Outcome[]>>();
  /** Says whether an operation is unclaimed, with one query for all that are asked about together. */
  private readonly unclaimed: DataLoader<ClaimKey, boolean>;

  constructor(private readonly database: Database) {
    this.unclaimed = new DataLoader(
      async (keys) => {
        const stored = await database.outside(() => readClaims(database, [...keys]));
        const claimed = new Set(stored.map(nameOf));
        return keys.map((key) => !claimed.has(nameOf(key)));
      },
      { cache: false },
    );
  }

  /** Applies a claim in a new transaction. */
  async apply<Result>(claim: Claim<Result>): Promise<Outcome<Result>> {
    const [outcome] = await this.applyTogether([claim]);
    return outcome as Outcome<Result>;
  }

  /** Applies claims of one scope in order, in one new transaction. If one fails, they all do. */
  async applyTogether(claims: Claim[]): Promise<Outcome[]> {
    const [batcher, items] = [this.batcherFor(claims[0]!), claims.map(toItem)];
    const first = items[0]!;
    try {
      if (first.claim.sharedTransaction) return await batcher.add(items);
      // Events arrive in batches, so one look at them all saves each a round trip.
      if (first.claim.operationTime) first.isNew = await this.unclaimed.load(first.row);
      return await batcher.addAlone(items);
    } catch (error) {
      if (error instanceof ClaimRaceLost) return batcher.addAlone(claims.map(toItem));
      throw error;
    }
  }

  /** Applies a claim in a transaction that is open already. */
  async applyIn<Result>(tx: Transaction, claim: Claim<Result>): Promise<Outcome<Result>> {
    const [outcome] = await this.applyAll(tx, [[toItem(claim)]]);
    return outcome![0] as Outcome<Result>;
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
  private batcherFor({ scope, operationTime }: Claim): Batcher<Item[], Outcome[]> {
    return this.batchers.getOrInsertComputed(scope, () =>
      this.database.batcher((tx, groups) => this.applyAll(tx, groups), {
        callersWait: !operationTime,
      }),
    );
  }

  /** @returns the outcomes of each group. */
  private async applyAll(tx: Transaction, groups: Item[][]): Promise<Outcome[][]> {
    const items = groups.flat();
    const claims = await claimAll(tx, items);
    const outcomes: Outcome[][] = [];
    // One after another, since row locks do not separate handlers that share a transaction.
    for (const group of groups) {
      const own: Outcome[] = [];
      outcomes.push(own);
      for (const item of group) {
        const { claim, row } = item;
        const holder = claims.holderOf(row);
        if (holder !== row) {
          own.push(repeatOf(holder, item));
          continue;
        }
        if (items.length > 1) tx.nextItem(group);
        if (!claim.operationTime) {
          tx.origin = JSON.stringify([row.consumerScope, row.operationId, row.intentFingerprint]);
        }
        const result = await claim.work(tx);
        claims.complete(row, result);
        own.push({ kind: 'applied', result });
      }
    }

    tx.beforeCommit(() => crashPoint('before-commit', () => items.map(({ claim }) => claim)));
    tx.afterCommit(() => {
      const { scope } = items[0]!.claim;
      for (const [outcome, { length }] of Map.groupBy(outcomes.flat(), ({ kind }) => kind))
        operations.inc({ scope, outcome }, length);
    });
    return outcomes;
  }
}

function nameOf({ consumerScope, operationId }: ClaimKey): string {
  return `${consumerScope}\0${operationId}`;
}
