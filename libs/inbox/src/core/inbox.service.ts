import { Database, type LaneKind, type Transaction } from '@app/database';
import { crashPoint } from '@app/service';
import { Injectable } from '@nestjs/common';
import { Counter } from 'prom-client';
import { AppliedOperation } from '../inbox.schema.js';
import { insertClaims, nameOf, readClaims, releaseExpired, type ClaimRow } from './claims.js';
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
    const members = claims.map((claim) => {
      const { scope, operationId: id, operationTime: time } = claim;
      const row: ClaimRow = { scope, id, fingerprint: fingerprint(claim.intent), time };
      return { claim, row, name: nameOf(row) };
    });
    // Of several with one name the first claims, and the rest are its duplicates or conflicts.
    const first = [...new Map(members.toReversed().map((each) => [each.name, each])).values()];
    const rowsOf = (some: typeof members): ClaimRow[] => some.map(({ row }) => row);

    const won = await insertClaims(tx, rowsOf(first));
    const stored = await readClaims(tx, rowsOf(first.filter(({ name }) => !won.has(name))));
    const mayExpire = first.filter(({ name, claim }) => won.has(name) && !claim.evenIfExpired);
    for (const name of await releaseExpired(tx, rowsOf(mayExpire))) won.delete(name);

    const outcomes: Outcome[] = [];
    // In turn: row locks do not separate handlers that share a transaction.
    for (const { claim, row, name } of members) {
      if (won.delete(name)) {
        if (members.length > 1) tx.nextMember();
        const result = await claim.work(tx);
        stored.set(name, { fingerprint: row.fingerprint, result });
        if (result !== undefined) {
          const key = { operationId: row.id, consumerScope: row.scope };
          tx.updateLater(AppliedOperation, { ...key, resultJson: result });
        }
        outcomes.push({ kind: 'applied', result });
        continue;
      }
      const earlier = stored.get(name);
      if (!earlier) outcomes.push({ kind: 'expired' });
      else if (earlier.fingerprint !== row.fingerprint) outcomes.push({ kind: 'conflict' });
      else outcomes.push({ kind: 'replayed', result: earlier.result });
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
