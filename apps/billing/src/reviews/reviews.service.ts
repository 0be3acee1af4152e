import type { Transaction } from '@app/database';
import { EffectsService, type Effect } from '@app/effects';
import { MAX_PAGE_SIZE, Problem } from '@app/service';
import { Injectable } from '@nestjs/common';
import { In } from 'typeorm';
import { uuidv7 } from 'uuidv7';
import { Payment } from '../payments/payment.entity.js';
import { paymentStateOf } from '../payments/settlement.service.js';
import type { Transfer } from '../payments/transfer.js';
import { Resolution } from './resolution.entity.js';
import type { BulkDecision, BulkResolved, Decision, Resolved } from './review.schemas.js';

/** Records and carries out what operators decide about payments in review. */
@Injectable()
export class ReviewsService {
  constructor(private readonly effects: EffectsService<Transfer>) {}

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
    const charge = await this.effects.lock(tx, 'charge', payment.operationId);
    const effect = (await this.effects.lock(tx, 'refund', payment.operationId)) ?? charge!;
    const objection = objectionTo(action, effect);
    if (objection) return objection;

    const operation = { id: uuidv7(), time: new Date() };
    const resolved = { paymentId: payment.id, operationId: operation.id, action };
    tx.insertLater(Resolution, {
      ...resolved,
      reason,
      chargeId: chargeId ?? null,
      createdAt: operation.time,
    });
    const carryOut = {
      lookup: () => this.effects.recheck(tx, effect, operation),
      approve: () => this.effects.retryWithNewKey(tx, effect, operation),
      give_up: () => this.effects.cancel(tx, effect, operation),
      mark_paid: () => this.effects.recheck(tx, effect, operation, chargeId),
      mark_refunded: () => this.effects.dismiss(tx, effect, operation),
    };
    await carryOut[action]();
    return resolved;
  }
}

function objectionTo(action: Decision['action'], effect: Effect<Transfer>): string | undefined {
  const { status } = paymentStateOf(effect);
  if (status !== 'needs_review') return `The payment is ${status}, not in review`;
  if (effect.request.kind === 'refund' && (action === 'give_up' || action === 'mark_paid')) {
    return 'action: The customer is owed this refund';
  }
  if (effect.goal === 'abort' && (action === 'approve' || action === 'mark_paid')) {
    return 'action: The order has been cancelled';
  }
  return undefined;
}
