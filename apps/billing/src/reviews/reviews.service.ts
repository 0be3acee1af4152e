import type { Transaction } from '@app/database';
import { EffectReviewsService, EffectsService } from '@app/effects';
import { MAX_PAGE_SIZE, Problem } from '@app/service';
import { Injectable } from '@nestjs/common';
import { In } from 'typeorm';
import { Payment } from '../payments/payment.entity.js';
import { paymentStateOf } from '../payments/payment-state.js';
import type { Transfer } from '../payments/transfer.js';
import {
  EFFECT_ACTIONS,
  type BulkDecision,
  type BulkResolved,
  type Decision,
  type Resolved,
} from './review.schemas.js';

/** Passes a decision about a payment on to its charge or refund. */
@Injectable()
export class ReviewsService {
  constructor(
    private readonly effects: EffectsService<Transfer>,
    private readonly reviews: EffectReviewsService,
  ) {}

  async resolve(tx: Transaction, id: string, decision: Decision): Promise<Resolved> {
    const payment = await tx.manager.findOneBy(Payment, { id });
    if (!payment) throw new Problem(404, 'id: No such payment');
    const result = await this.decide(tx, payment, decision);
    if (typeof result === 'string') throw new Problem(409, result);
    return result;
  }

  async resolveAll(tx: Transaction, decision: BulkDecision): Promise<BulkResolved> {
    const { paymentIds } = decision;
    const payments = await tx.manager.find(Payment, {
      where: paymentIds ? { id: In(paymentIds) } : { status: 'needs_review' },
      order: { id: 'ASC' },
      take: MAX_PAGE_SIZE,
    });
    const tally: BulkResolved = { resolved: [], refused: [] };
    for (const paymentId of new Set(paymentIds ?? payments.map(({ id }) => id))) {
      const payment = payments.find(({ id }) => id === paymentId);
      const result = payment ? await this.decide(tx, payment, decision) : 'No such payment';
      if (typeof result === 'string') tally.refused.push({ paymentId, detail: result });
      else tally.resolved.push(result);
    }
    return tally;
  }

  /** @returns the new operation, or the reason why the decision is refused. */
  private async decide(
    tx: Transaction,
    payment: Payment,
    { action, reason, chargeId }: Decision,
  ): Promise<Resolved | string> {
    const charge = (await this.effects.lock(tx, 'charge', payment.operationId))!;
    const refund = await this.effects.lock(tx, 'refund', payment.operationId);
    const effect = refund && charge.status !== 'review' ? refund : charge;
    const { status } = paymentStateOf(effect);
    if (status !== 'needs_review') return `The payment is ${status}, not in review`;
    if (effect === refund && action === 'mark_paid') return 'action: The customer is owed a refund';

    const decision = { action: EFFECT_ACTIONS[action], reason, receiptId: chargeId };
    const result = await this.reviews.decide(tx, effect, decision);
    return 'objection' in result ? result.objection : { paymentId: payment.id, ...result, action };
  }
}
