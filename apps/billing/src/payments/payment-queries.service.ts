import { Database, paginate } from '@app/database';
import { EffectsService, keyOf } from '@app/effects';
import { Problem, type Page } from '@app/service';
import { Injectable } from '@nestjs/common';
import type { z } from 'zod';
import { Resolution } from '../reviews/resolution.entity.js';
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
    const charge = await this.effects.read('charge', payment.operationId);
    const refund = await this.effects.read('refund', payment.operationId);
    return Object.assign(payment, {
      chargeId: charge?.receipt?.id ?? null,
      refundId: refund?.receipt?.id ?? null,
      attempts: [charge, refund].flatMap(
        (effect) =>
          effect?.attempts.map((attempt) => ({
            kind: effect.request.kind,
            key: keyOf({ id: effect.id, generation: attempt.generation }),
            ...attempt,
          })) ?? [],
      ),
      resolutions: await this.database.read((manager) =>
        manager.find(Resolution, { where: { paymentId: id }, order: { createdAt: 'ASC' } }),
      ),
    });
  }
}
