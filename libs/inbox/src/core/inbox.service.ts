import { Database, type LaneKind, type Transaction } from '@app/database';
import { crashPoint } from '@app/service';
import { Injectable } from '@nestjs/common';
import { Counter } from 'prom-client';
import { Claims, type ClaimRow } from './claims.js';
import { fingerprint } from './fingerprint.js';

/** Work to be done once for a scope and an operation ID. */
export interface Claim<Result = unknown> {
  scope: string;
  operationId: string;
  /** Without a time, the operation is never pruned. */
  operationTime?: Date;
  /** What the operation asks for. The same ID with another intent is a conflict. */
  intent: unknown;
  /** Apply it even if it is older than the inbox can remember. */
  evenIfExpired?: boolean;
  /** Database work only: it runs again if a neighbour in its transaction fails. */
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
  constructor(private readonly database: Database) {}

  /** Returns a function that applies claims, in order, in transactions that they share. */
  lane(kind: LaneKind): <Result>(claim: Claim<Result>) => Promise<Outcome<Result>> {
    const lane = this.database.lane(kind, (tx, claims: Claim[]) => this.applyAll(tx, claims));
    return <Result>(claim: Claim<Result>) => lane.add(claim) as Promise<Outcome<Result>>;
  }

  async applyIn<Result>(tx: Transaction, claim: Claim<Result>): Promise<Outcome<Result>> {
    const [outcome] = await this.applyAll(tx, [claim]);
    return outcome as Outcome<Result>;
  }

  private async applyAll(tx: Transaction, claims: Claim[]): Promise<Outcome[]> {
    const members = claims.map((claim) => ({ claim, row: toRow(claim) }));
    const held = new Claims(tx);
    await held.stake(members.map(({ row }) => row));
    await held.releaseExpired(
      members.filter(({ claim }) => !claim.evenIfExpired).map(({ row }) => row),
    );

    const outcomes: Outcome[] = [];
    // In turn: row locks do not separate handlers that share a transaction.
    for (const { claim, row } of members) {
      const holder = held.holderOf(row);
      if (holder === row) {
        if (members.length > 1) tx.nextMember();
        const result = await claim.work(tx);
        held.complete(row, result);
        outcomes.push({ kind: 'applied', result });
      } else if (!holder) {
        outcomes.push({ kind: 'expired' });
      } else if (holder.intentFingerprint === row.intentFingerprint) {
        outcomes.push({ kind: 'replayed', result: holder.resultJson });
      } else {
        outcomes.push({ kind: 'conflict' });
      }
    }

    tx.beforeCommit(() => crashPoint('before-commit', () => claims));
    tx.afterCommit(() => {
      outcomes.forEach(({ kind }, index) =>
        operations.inc({ scope: claims[index]!.scope, outcome: kind }),
      );
    });
    return outcomes;
  }
}

function toRow({ scope, operationId, operationTime, intent }: Claim): ClaimRow {
  return {
    operationId,
    consumerScope: scope,
    intentFingerprint: fingerprint(intent),
    operationTime: operationTime ?? null,
    resultJson: null,
  };
}
