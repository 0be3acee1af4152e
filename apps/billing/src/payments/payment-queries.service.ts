import { Database, paginate } from '@app/database';
import { EffectsService, keyOf, surplusOperationId } from '@app/effects';
import { Problem, type Page } from '@app/service';
import { Injectable } from '@nestjs/common';
import type { z } from 'zod';
import { paymentActionOf } from '../reviews/review.schemas.js';
import { Payment } from './payment.entity.js';
import type { PaymentQuery } from './payment.schemas.js';
import type { Transfer } from './transfer.js';

@Injectable()
export class PaymentQueriesService {
  constructor(
    private readonly database: Database,
    private readonly effects: EffectsService<Transfer>,
  ) {}

  list(query: z.output<typeof PaymentQuery>): Promise<Page<Payment>> {
    return this.database.read((manager) => paginate(manager, Payment, query));
  }

  async detail(id: string): Promise<object> {
    const payment = await this.database.read((manager) => manager.findOneBy(Payment, { id }));
    if (!payment) throw new Problem(404, 'id: No such payment');
    const charge = (await this.effects.read('charge', payment.operationId))!;
    const refund = await this.effects.read('refund', payment.operationId);
    const effects = refund ? [charge, refund] : [charge];
    const surplus: object[] = [];
    for (const receipt of charge.surplus) {
      const undo = await this.effects.read('refund', surplusOperationId(charge, receipt));
      surplus.push({ chargeId: receipt.id, refundId: undo?.receipt?.id ?? null });
      if (undo) effects.push(undo);
    }
    return Object.assign(payment, {
      chargeId: charge.receipt?.id ?? null,
      refundId: refund?.receipt?.id ?? null,
      surplus,
      attempts: effects.flatMap(({ id: effectId, request, attempts }) =>
        attempts.map((attempt) => ({
          kind: request.kind,
          key: keyOf({ id: effectId, generation: attempt.generation }),
          ...attempt,
        })),
      ),
      resolutions: effects
        .flatMap(({ decisions }) => decisions)
        .map(({ at, action, receiptId, ...rest }) => ({
          paymentId: id,
          ...rest,
          action: paymentActionOf(action),
          chargeId: receiptId ?? null,
          createdAt: at,
        })),
    });
  }
}
