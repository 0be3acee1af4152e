import { orderId, PAYMENT_STATUSES } from '@app/contracts';
import { Database, paginate } from '@app/database';
import { Effects, keyOf } from '@app/effects';
import {
  oneOf,
  pageOf,
  PageQuery,
  Problem,
  Replies,
  timestamp,
  uuid,
  type Page,
} from '@app/service';
import { Controller, Get, Param, Query } from '@nestjs/common';
import { z } from 'zod';
import { Resolution } from '../reviews/resolution.entity.js';
import { Payment } from './payment.entity.js';
import type { Transfer } from './transfer.js';

const PaymentQuery = PageQuery.extend({
  orderId: orderId.optional(),
  status: oneOf(PAYMENT_STATUSES).optional(),
});
const PaymentView = z.object({
  id: z.string(),
  orderId: z.string(),
  operationId: z.string(),
  customerId: z.string(),
  amount: z.int(),
  currency: z.string(),
  status: z.enum(PAYMENT_STATUSES),
  createdAt: timestamp,
});
const PaymentDetail = PaymentView.extend({
  chargeId: z.string().nullable(),
  refundId: z.string().nullable(),
  attempts: z.array(
    z.object({
      kind: z.enum(['charge', 'refund']),
      key: z.string(),
      generation: z.int(),
      at: timestamp,
      calls: z.array(z.string()),
      outcome: z.string(),
      detail: z.string().optional(),
    }),
  ),
  resolutions: z.array(
    z.looseObject({ action: z.string(), reason: z.string(), createdAt: timestamp }),
  ),
});

@Controller('payments')
export class PaymentsController {
  constructor(
    private readonly database: Database,
    private readonly effects: Effects<Transfer>,
  ) {}

  @Get()
  @Replies(200, pageOf(PaymentView), 'List payments, newest first')
  list(
    @Query({ schema: PaymentQuery }) query: z.output<typeof PaymentQuery>,
  ): Promise<Page<Payment>> {
    return this.database.read((manager) => paginate(manager, Payment, query));
  }

  @Get(':id')
  @Replies(
    200,
    PaymentDetail,
    'Read a payment, with its latest attempts and what operators decided',
  )
  async read(@Param('id', { schema: uuid }) id: string): Promise<object> {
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
