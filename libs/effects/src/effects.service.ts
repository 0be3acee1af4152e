import { Database, TryLater, type Batcher, type Transaction } from '@app/database';
import type { Operation } from '@app/events';
import { backoffMs, SECOND } from '@app/service';
import { Injectable, Logger, type OnModuleInit } from '@nestjs/common';
import { ModuleRef } from '@nestjs/core';
import { setTimeout as sleep } from 'node:timers/promises';
import { Counter } from 'prom-client';
import { Subject } from 'rxjs';
import { EffectObserver } from './effect-observer.js';
import { Effect, EFFECT_COLUMNS, effectId } from './effect.entity.js';
import type { Request } from './provider.js';
import {
  afterAttempt,
  afterCancel,
  afterDismissal,
  afterReview,
  type AttemptReport,
} from './transitions.js';

/** How long a batch of reports waits for a row that an observer writes. */
const BATCH_LOCK_TIMEOUT = '50ms';
/** For how long one report is tried again. After that, the next attempt looks the outcome up. */
const RECORD_TIMEOUT_MS = 8 * SECOND;

const duplicates = new Counter({
  name: 'effect_duplicates_total',
  help: 'Second receipts for one effect: the provider has broken its contract',
});

/** An effect whose row is locked, with the database's clock, which all replicas share. */
export type LockedEffect<Asked extends Request = Request> = Effect<Asked> & { now: Date };

/** Stores effects and each change to them. `EffectWorker` calls the provider after the commit. */
@Injectable()
export class EffectsService<Asked extends Request = Request> implements OnModuleInit {
  private readonly dueSubject = new Subject<void>();
  private readonly announceDue = (): void => this.dueSubject.next();
  /** Emits after a commit that leaves work to do. */
  readonly due = this.dueSubject.asObservable();
  private readonly reports: Batcher<AttemptReport, boolean>;
  private observers: EffectObserver[] = [];

  constructor(
    private readonly database: Database,
    private readonly modules: ModuleRef,
  ) {
    this.reports = database.batcher((tx, reports) => this.recordAll(tx, reports));
  }

  /** An observer may start effects itself, so it cannot be a constructor argument. */
  onModuleInit(): void {
    try {
      this.observers = this.modules.get(EffectObserver, { strict: false, each: true });
    } catch (cause) {
      const remedy = 'Add { provide: EffectObserver, useClass: YourService } to a module';
      throw new Error(`Nothing would receive the outcomes of effects. ${remedy}`, { cause });
    }
  }

  /**
   * An operation has one effect of each kind. Its time opens the window for sending the key.
   * @param status `unknown` makes even the first attempt start with a lookup.
   */
  start(
    tx: Transaction,
    operation: Operation,
    request: Asked,
    status: 'pending' | 'unknown' = 'pending',
  ): void {
    tx.insertLater(Effect, {
      id: effectId(request.kind, operation.id),
      operationId: operation.id,
      request,
      status,
      authorisedAt: operation.time,
      traceparent: operation.traceparent ?? null,
    });
    tx.afterCommit(this.announceDue);
  }

  async read(kind: Asked['kind'], operationId: string): Promise<Effect<Asked> | null> {
    const id = effectId(kind, operationId);
    const effect = await this.database.read((manager) => manager.findOneBy(Effect, { id }));
    return effect as Effect<Asked> | null;
  }

  /** Locks an effect until `tx` ends, so that one of the next four methods can change it. */
  async lock(
    tx: Transaction,
    kind: Asked['kind'],
    operationId: string,
  ): Promise<LockedEffect<Asked> | undefined> {
    const [effect] = await tx.query<LockedEffect<Asked>>(
      `SELECT ${EFFECT_COLUMNS}, now() FROM external_effects WHERE id = $1 FOR UPDATE`,
      [effectId(kind, operationId)],
    );
    return effect;
  }

  /** Stops the effect. It ends as `aborted`, or as `succeeded` if the provider has done it. */
  async cancel(tx: Transaction, effect: LockedEffect, by: Operation): Promise<void> {
    const cancelled = afterCancel(effect, by.time, effect.now);
    if (cancelled) await this.save(tx, effect, cancelled, by);
  }

  /** Proves that the current key did nothing, and then sends the request under a new one. */
  retryWithNewKey(tx: Transaction, effect: LockedEffect, by: Operation): Promise<void> {
    return this.save(tx, effect, afterReview(effect, 'renew', by.time, effect.now), by);
  }

  /**
   * Asks the provider again, and never sends the request.
   * @param chosenReceiptId The receipt to adopt, if the provider has several.
   */
  recheck(
    tx: Transaction,
    effect: LockedEffect,
    by: Operation,
    chosenReceiptId = effect.chosenReceiptId,
  ): Promise<void> {
    const reopened = afterReview(effect, 'check', by.time, effect.now);
    return this.save(tx, effect, { ...reopened, chosenReceiptId }, by);
  }

  /** Ends an effect in review that an operator has settled by hand. */
  dismiss(tx: Transaction, effect: LockedEffect, by: Operation): Promise<void> {
    return this.save(tx, effect, afterDismissal(effect, by.time), by);
  }

  /** Commits an attempt's result. If a locked row blocks it, it leaves its batch and waits alone. */
  async record(report: AttemptReport): Promise<void> {
    const deadline = Date.now() + RECORD_TIMEOUT_MS;
    if (await this.reports.add(report).catch(ignoreTryLater)) return;
    for (let tries = 0; Date.now() < deadline; tries++) {
      await sleep(backoffMs(tries, SECOND));
      if (await this.reports.addAlone(report).catch(ignoreTryLater)) return;
    }
    throw new Error('A row stays locked, or the database is unavailable');
  }

  /** Says for each report whether it has been dealt with. */
  private async recordAll(tx: Transaction, reports: AttemptReport[]): Promise<boolean[]> {
    const [, rows] = await Promise.all([
      tx.query(`SET LOCAL lock_timeout = '${BATCH_LOCK_TIMEOUT}'`),
      tx.query<LockedEffect>(
        `SELECT ${EFFECT_COLUMNS}, now() FROM external_effects WHERE id = ANY($1) FOR UPDATE SKIP LOCKED`,
        [reports.map(({ leased }) => leased.id)],
      ),
    ]);
    const locked = new Map(rows.map((row) => [row.id, row]));
    const done: boolean[] = [];
    for (const report of reports) {
      const before = locked.get(report.leased.id);
      // A second report on this effect must read the row again, after this one has changed it.
      done.push(locked.delete(report.leased.id));
      const after = before && afterAttempt(before, report, before.now, this.database.inReachSince);
      if (!after) continue;
      tx.nextItem();
      await this.save(tx, before, after, report);
      if (before.receipt) tx.afterCommit(() => reportDuplicate(before));
    }
    return done;
  }

  private async save(
    tx: Transaction,
    before: Effect,
    changed: Effect,
    { traceparent }: Pick<Operation, 'traceparent'>,
  ): Promise<void> {
    const after = { ...changed, version: before.version + 1, traceparent: traceparent ?? null };
    tx.updateLater(Effect, { ...after, operationId: undefined, request: undefined });
    for (const observer of this.observers) await observer.onEffectChange(tx, before, after);
    if (after.dueAt) tx.afterCommit(this.announceDue);
  }
}

function ignoreTryLater(error: unknown): false {
  if (error instanceof TryLater) return false;
  throw error;
}

function reportDuplicate({ operationId }: Effect): void {
  duplicates.inc();
  Logger.error('The provider did it twice', { operationId }, 'Effects');
}
