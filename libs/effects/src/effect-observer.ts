import type { Transaction } from '@app/database';
import type { Effect } from './effect.entity.js';
import type { Receipt, Request } from './provider.js';

/**
 * Turns the outcomes of some kinds of effect into business state. A feature module hands one over
 * with `{ provide: EffectObserver, useClass: SettlementService }`.
 */
export abstract class EffectObserver<
  Asked extends Request = Request,
  Own extends Receipt = Receipt,
> {
  abstract readonly kinds: readonly Asked['kind'][];

  /** Runs in the transaction that changes the effect, so it must do database work only. */
  onEffectChange?(
    tx: Transaction,
    before: Effect<Asked, Own>,
    after: Effect<Asked, Own>,
  ): void | Promise<void>;

  /**
   * The request that takes back what a receipt stands for. It becomes an effect of its own when
   * the first was cancelled too late, or was done twice.
   */
  undoRequest?(request: Asked, receipt: Own): Asked | undefined;
}
