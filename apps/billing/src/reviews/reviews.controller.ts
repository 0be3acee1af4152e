import { Idempotency, Idempotent, type IdempotentRequest } from '@app/inbox';
import { OpsController, Replies, uuid } from '@app/service';
import { Body, Param, Post } from '@nestjs/common';
import type { z } from 'zod';
import { BulkDecision, BulkResolved, Decision, Resolved } from './review.schemas.js';
import { ReviewsService } from './reviews.service.js';

@OpsController('payments')
export class ReviewsController {
  constructor(
    private readonly reviews: ReviewsService,
    private readonly idempotency: Idempotency,
  ) {}

  @Post(':id/resolve')
  @Replies(202, Resolved, 'Take a payment out of review')
  resolve(
    @Idempotent() request: IdempotentRequest,
    @Param('id', { schema: uuid }) id: z.output<typeof uuid>,
    @Body({ schema: Decision }) decision: z.output<typeof Decision>,
  ): Promise<Resolved> {
    return this.idempotency.once(request, {
      scope: 'POST /ops/payments/:id/resolve',
      intent: [id, decision],
      work: (tx) => this.reviews.resolve(tx, id, decision),
    });
  }

  @Post('resolve')
  @Replies(202, BulkResolved, 'Take up to 500 payments out of review')
  resolveAll(
    @Idempotent() request: IdempotentRequest,
    @Body({ schema: BulkDecision }) decision: z.output<typeof BulkDecision>,
  ): Promise<BulkResolved> {
    return this.idempotency.once(request, {
      scope: 'POST /ops/payments/resolve',
      intent: decision,
      work: (tx) => this.reviews.resolveAll(tx, decision),
    });
  }
}
