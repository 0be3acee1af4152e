import { Database, type Transaction } from '@app/database';
import type { Operation } from '@app/events';
import { Injectable } from '@nestjs/common';
import { Effect, effectId } from './effect.js';
import type { Request } from './provider.js';
import { lock } from './queries.js';
import { afterSteering, type Direction } from './transitions.js';

/** Runs in the transaction that changes the effect, which holds its row lock. */
export type Observer<Asked extends Request> = (
  tx: Transaction,
  before: Effect<Asked>,
  after: Effect<Asked>,
) => void;

/** Records what is to be done at a provider. A worker does it after the commit. */
@Injectable()
export class Effects<Asked extends Request = Request> {
  /** The worker sets this, so that new work need not wait for its next poll. */
  onDue: () => void = () => {};
  private readonly observers: Observer<Asked>[] = [];

  constructor(private readonly database: Database) {}

  observe(observer: Observer<Asked>): void {
    this.observers.push(observer);
  }

  /**
   * An operation has one effect of each kind, and its time opens the key's window.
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
    tx.afterCommit(this.onDue);
  }

  /** Holds an effect still until `tx` ends. */
  async lock(
    tx: Transaction,
    kind: Asked['kind'],
    operationId: string,
  ): Promise<Effect<Asked> | undefined> {
    const [effect] = await lock(tx, [effectId(kind, operationId)]);
    return effect as Effect as Effect<Asked> | undefined;
  }

  /** Gives an effect a new direction, on behalf of another operation. */
  async steer(
    tx: Transaction,
    kind: Asked['kind'],
    operationId: string,
    direction: Direction,
    by: Operation,
  ): Promise<void> {
    const [effect] = await lock(tx, [effectId(kind, operationId)]);
    if (!effect) throw new Error(`Operation ${operationId} has no ${kind}`);
    const steered = afterSteering(effect, direction, by.time, effect.now);
    this.save(tx, effect, { ...steered, traceparent: by.traceparent ?? null });
  }

  async read(kind: Asked['kind'], operationId: string): Promise<Effect<Asked> | null> {
    const id = effectId(kind, operationId);
    return (await this.database.read((manager) =>
      manager.findOneBy(Effect, { id }),
    )) as Effect<Asked> | null;
  }

  save(tx: Transaction, before: Effect, after: Effect): void {
    tx.updateLater(Effect, { ...after, operationId: undefined, request: undefined });
    for (const observer of this.observers)
      observer(tx, before as Effect<Asked>, after as Effect<Asked>);
    if (after.dueAt) tx.afterCommit(this.onDue);
  }
}
