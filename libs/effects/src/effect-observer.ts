import type { Transaction } from '@app/database';
import type { Effect } from './effect.entity.js';
import type { Request } from './provider.js';

/**
 * Turns the outcome of an effect into business state. A feature module hands one over with
 * `{ provide: EffectObserver, useClass: SettlementService }`.
 */
export abstract class EffectObserver<Asked extends Request = Request> {
  /** Runs in the transaction that changes the effect, so it must do database work only. */
  abstract onEffectChange(
    tx: Transaction,
    before: Effect<Asked>,
    after: Effect<Asked>,
  ): void | Promise<void>;
}
