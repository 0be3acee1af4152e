import type { Transaction } from '@app/database';
import { deriveOperationId, type Operation } from '@app/events';
import { Injectable, Logger } from '@nestjs/common';
import { Counter } from 'prom-client';
import { Subject } from 'rxjs';
import { Effect, EFFECT_COLUMNS, effectId, type LockedEffect } from './effect.entity.js';
import type { Receipt, Request } from './provider.js';
import { Routes } from './routes.js';

const duplicates = new Counter({
  name: 'effect_duplicates_total',
  help: 'Surplus receipts: the provider did an effect twice',
});
const reversals = new Counter({
  name: 'effect_reversals_total',
  help: 'Effects that failed after they had succeeded',
});

/** Writes effects. A change commits with its observers' work, and with any undo that it calls for. */
@Injectable()
export class EffectStore {
  /** Emits an effect's kind after a commit that leaves work to do. */
  readonly due = new Subject<string>();

  constructor(private readonly routes: Routes) {}

  insert(tx: Transaction, operation: Operation, request: Request, undoes?: Effect['undoes']): void {
    this.routes.of(request.kind);
    tx.insertLater(Effect, {
      id: effectId(request.kind, operation.id),
      operationId: operation.id,
      request,
      undoes,
      // Someone may have undone it by hand, so even the first attempt starts with a lookup.
      status: undoes ? 'unknown' : 'pending',
      authorisedAt: operation.time,
      traceparent: operation.traceparent ?? null,
    });
    this.wakeWorker(tx, request);
  }

  /** Locks effects until `tx` ends. */
  lock(tx: Transaction, ids: string[]): Promise<LockedEffect[]> {
    return tx.query(
      `SELECT ${EFFECT_COLUMNS}, now() FROM external_effects WHERE id = ANY($1) ORDER BY id FOR UPDATE`,
      [ids],
    );
  }

  /** It ends any lease, since the attempt under way was for the effect as it used to be. */
  async save(
    tx: Transaction,
    before: LockedEffect,
    changed: Effect,
    { traceparent }: Pick<Operation, 'traceparent'>,
  ): Promise<void> {
    const after = { ...changed, version: before.version + 1, traceparent: traceparent ?? null };
    const { request, operationId } = after;
    tx.updateLater(Effect, { ...after, operationId: undefined, request: undefined });
    for (const observer of this.routes.of(request.kind).observers) {
      await observer.onEffectChange?.(tx, before, after);
    }
    if (isUnwanted(after) && !isUnwanted(before)) this.undo(tx, before, after, after.receipt!);
    for (const receipt of after.surplus.slice(before.surplus.length)) {
      this.undo(tx, before, after, receipt);
      tx.afterCommit(() => {
        duplicates.inc();
        Logger.error('The provider did it twice', { operationId, surplus: receipt.id }, 'Effects');
      });
    }
    if (after.reversed.length > before.reversed.length) tx.afterCommit(() => reversals.inc());
    if (after.dueAt) this.wakeWorker(tx, request);
  }

  wakeWorker(tx: Transaction, { kind }: Request): void {
    tx.afterCommit(() => this.due.next(kind));
  }

  /** The undo's operation ID follows from the effect's, so two cancellations make one undo. */
  private undo(tx: Transaction, before: LockedEffect, effect: Effect, receipt: Receipt): void {
    const { provider, observers } = this.routes.of(effect.request.kind);
    const [request] = observers.flatMap(
      (each) => each.undoRequest?.(effect.request, receipt) ?? [],
    );
    if (!request || effect.undoes) return;
    const isSurplus = receipt !== effect.receipt;
    // The window opens at a time that a restore cannot change. But an outcome that came late can
    // be older than any window. Then it opens now, and the search guards against a repeat.
    const cameLate = (before.accepted !== null || before.onlyNews) && provider.search;
    const agreed = Math.max(Date.parse(receipt.createdAt), effect.goalSetAt?.getTime() ?? 0);
    const operation = {
      id: isSurplus ? surplusOperationId(effect, receipt) : effect.operationId,
      time: cameLate ? before.now : new Date(agreed),
      traceparent: effect.traceparent ?? undefined,
    };
    this.insert(tx, operation, request, isSurplus ? 'surplus' : 'receipt');
  }
}

/** The operation that undoes one of an effect's surplus receipts. */
export function surplusOperationId({ operationId }: Effect, { id }: Receipt): string {
  return deriveOperationId(operationId, id);
}

function isUnwanted({ status, goal }: Effect): boolean {
  return status === 'succeeded' && goal === 'abort';
}
