import type { Transaction } from '@app/database';
import { Injectable } from '@nestjs/common';
import { uuidv7 } from 'uuidv7';
import { EffectStore } from '../effect-store.js';
import type { Effect, LockedEffect } from '../effect.entity.js';
import { afterCancel, afterDismissal, afterReview } from '../transitions.js';
import type { EffectDecision } from './effect.schemas.js';

/** Records and carries out what operators decide about effects in review. */
@Injectable()
export class EffectReviewsService {
  constructor(private readonly store: EffectStore) {}

  /** @returns the decision's operation ID, or the reason why it is refused. */
  async decide(
    tx: Transaction,
    effect: LockedEffect,
    decision: EffectDecision,
  ): Promise<{ operationId: string } | { objection: string }> {
    const objection = objectionTo(decision, effect);
    if (objection) return { objection };
    const [operationId, time] = [uuidv7(), new Date()];
    const decisions = [...effect.decisions, { at: time.toISOString(), operationId, ...decision }];
    await this.store.save(tx, effect, { ...afterDecision(effect, decision, time), decisions }, {});
    return { operationId };
  }
}

function objectionTo({ action }: EffectDecision, effect: Effect): string | undefined {
  if (effect.status !== 'review') return `It is ${effect.status}, not in review`;
  if (effect.undoes && action === 'give_up') {
    return `action: This ${effect.request.kind} is owed, so it cannot be given up`;
  }
  if (effect.goal === 'abort' && (action === 'approve' || action === 'adopt')) {
    return `action: The ${effect.request.kind} has been cancelled`;
  }
  return undefined;
}

function afterDecision(effect: LockedEffect, decision: EffectDecision, time: Date): Effect {
  const { now } = effect;
  switch (decision.action) {
    case 'lookup':
      return afterReview(effect, 'check', time, now);
    case 'adopt':
      return { ...afterReview(effect, 'check', time, now), chosenReceiptId: decision.receiptId! };
    case 'approve':
      return afterReview(effect, 'renew', time, now);
    case 'give_up':
      return afterCancel(effect, time, now)!;
    case 'dismiss':
      return afterDismissal(effect, time);
  }
}
