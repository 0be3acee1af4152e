import { Database, type Transaction } from '@app/database';
import type { Operation } from '@app/events';
import { Injectable } from '@nestjs/common';
import { EffectStore } from './effect-store.js';
import { Effect, effectId, effectRow, type LockedEffect } from './effect.entity.js';
import type { Receipt, Request } from './provider.js';
import { afterCancel, afterReview, afterWithdrawal } from './transitions.js';

/** Starts and steers effects. A worker calls the provider after the commit. */
@Injectable()
export class EffectsService<Asked extends Request = Request, Own extends Receipt = Receipt> {
  constructor(
    private readonly database: Database,
    private readonly store: EffectStore,
  ) {}

  /** An operation has one effect of each kind. Its time opens the window for sending the key. */
  start(tx: Transaction, operation: Operation, request: Asked): void {
    this.store.insert(tx, operation, request);
  }

  /**
   * Stops an effect. If the provider has done it, or does it later all the same, the observer's
   * `undoRequest` is performed, once.
   * @returns whether there is such an effect.
   */
  async undo(
    tx: Transaction,
    kind: Asked['kind'],
    operationId: string,
    by: Operation,
  ): Promise<boolean> {
    const effect = await this.lock(tx, kind, operationId);
    if (effect) await this.cancel(tx, effect, by);
    return effect !== undefined;
  }

  async read(kind: Asked['kind'], operationId: string): Promise<Effect<Asked, Own> | null> {
    const id = effectId(kind, operationId);
    const effect = await this.database.read((manager) => manager.findOneBy(Effect, { id }));
    return effect as Effect<Asked, Own> | null;
  }

  /** Locks an effect until `tx` ends, so that it can be looked at and then changed. */
  async lock(
    tx: Transaction,
    kind: Asked['kind'],
    operationId: string,
  ): Promise<LockedEffect<Asked> | undefined> {
    const effect = await tx.lock(...effectRow(kind, operationId));
    return effect && Object.assign(effect as Effect<Asked>, { now: tx.now });
  }

  /** As `undo`, for an effect that is locked already. */
  cancel(tx: Transaction, effect: LockedEffect, by: Operation): Promise<void> {
    return this.change(tx, effect, afterCancel(effect, by.time, effect.now), by);
  }

  /** Cancels what the provider has accepted, if it still can. Unlike `undo`, it keeps a success. */
  withdraw(tx: Transaction, effect: LockedEffect, by: Operation): Promise<void> {
    return this.change(tx, effect, afterWithdrawal(effect, by.time, effect.now), by);
  }

  /** Asks the provider again about an effect in review, and never sends the request. */
  recheck(tx: Transaction, effect: LockedEffect, by: Operation): Promise<void> {
    return this.change(tx, effect, afterReview(effect, 'check', by.time, effect.now), by);
  }

  private async change(
    tx: Transaction,
    before: LockedEffect,
    after: Effect | undefined,
    by: Operation,
  ): Promise<void> {
    if (after) await this.store.save(tx, before, after, by);
  }
}
