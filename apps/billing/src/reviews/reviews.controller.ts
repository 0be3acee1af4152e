import type { Transaction } from '@app/database';
import { Effects } from '@app/effects';
import { Idempotency, Idempotent, type IdempotentRequest } from '@app/inbox';
import { MAX_PAGE_SIZE, oneOf, Problem, Replies, text, uuid } from '@app/service';
import { Body, Controller, Param, Post } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { In } from 'typeorm';
import { uuidv7 } from 'uuidv7';
import { z } from 'zod';
import { Payment } from '../payments/payment.entity.js';
import { standingOf } from '../payments/standing.js';
import type { Transfer } from '../payments/transfer.js';
import { Resolution } from './resolution.entity.js';

const DIRECTIONS = { lookup: 'recheck', approve: 'renew', give_up: 'abort' } as const;

const example = { action: 'lookup', reason: 'The provider reports that its search is mended' };
const Decision = z
  .strictObject({
    action: oneOf(['lookup', 'approve', 'give_up']).meta({
      description: 'Look up again, approve an attempt under a new key, or void and cancel',
    }),
    reason: text(500),
  })
  .meta({ example });
type Decision = z.output<typeof Decision>;
const BulkDecision = Decision.extend({
  paymentIds: z
    .array(uuid)
    .max(MAX_PAGE_SIZE)
    .optional()
    .meta({ description: 'By default, the oldest 500 in review' }),
}).meta({ example });
const Resolved = z.object({ paymentId: z.string(), operationId: z.string(), action: z.string() });
type Resolved = z.output<typeof Resolved>;
const BulkResolved = z.object({
  resolved: z.array(Resolved),
  refused: z.array(z.object({ paymentId: z.string(), detail: z.string() })),
});

@ApiTags('ops')
@Controller('ops/payments')
export class ReviewsController {
  constructor(
    private readonly effects: Effects<Transfer>,
    private readonly idempotency: Idempotency,
  ) {}

  @Post(':id/resolve')
  @Replies(202, Resolved, 'Take a payment out of review')
  resolve(
    @Idempotent() request: IdempotentRequest,
    @Param('id', { schema: uuid }) id: string,
    @Body({ schema: Decision }) decision: Decision,
  ): Promise<Resolved> {
    return this.idempotency.once(request, {
      scope: 'POST /ops/payments/:id/resolve',
      intent: [id, decision],
      alone: true,
      work: async (tx) => {
        const payment = await tx.manager.findOneBy(Payment, { id });
        if (!payment) throw new Problem(404, 'id: No such payment');
        const result = await this.decide(tx, payment, decision);
        if (typeof result === 'string') throw new Problem(409, result);
        return result;
      },
    });
  }

  @Post('resolve')
  @Replies(202, BulkResolved, 'Take up to 500 payments out of review')
  resolveAll(
    @Idempotent() request: IdempotentRequest,
    @Body({ schema: BulkDecision }) decision: z.output<typeof BulkDecision>,
  ): Promise<z.output<typeof BulkResolved>> {
    return this.idempotency.once(request, {
      scope: 'POST /ops/payments/resolve',
      intent: decision,
      alone: true,
      work: async (tx) => {
        const { paymentIds } = decision;
        const payments = await tx.manager.find(Payment, {
          where: paymentIds ? { id: In(paymentIds) } : { status: 'needs_review' },
          order: { id: 'ASC' },
          take: MAX_PAGE_SIZE,
        });
        const tally: z.output<typeof BulkResolved> = { resolved: [], refused: [] };
        for (const paymentId of new Set(paymentIds ?? payments.map(({ id }) => id))) {
          const payment = payments.find(({ id }) => id === paymentId);
          const result = payment ? await this.decide(tx, payment, decision) : 'No such payment';
          if (typeof result === 'string') tally.refused.push({ paymentId, detail: result });
          else tally.resolved.push(result);
        }
        return tally;
      },
    });
  }

  /** @returns the new operation, or why there can be none. */
  private async decide(
    tx: Transaction,
    payment: Payment,
    { action, reason }: Decision,
  ): Promise<Resolved | string> {
    const charge = await this.effects.lock(tx, 'charge', payment.operationId);
    const effect = (await this.effects.lock(tx, 'refund', payment.operationId)) ?? charge!;
    const { status } = standingOf(effect);
    const { kind } = effect.request;
    if (status !== 'needs_review') return `The payment is ${status}, not in review`;
    if (action === 'give_up' && kind === 'refund')
      return 'action: The customer is owed this refund';
    if (action === 'approve' && effect.goal === 'abort')
      return 'action: The order has been cancelled';

    const operation = { id: uuidv7(), time: new Date() };
    const resolved = { paymentId: payment.id, operationId: operation.id, action };
    tx.insertLater(Resolution, { ...resolved, reason, createdAt: operation.time });
    await this.effects.steer(tx, kind, payment.operationId, DIRECTIONS[action], operation);
    return resolved;
  }
}
