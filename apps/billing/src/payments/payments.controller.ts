import { pageOf, Replies, uuid, type Page } from '@app/service';
import { Controller, Get, Param, Query } from '@nestjs/common';
import type { z } from 'zod';
import { PaymentQueriesService } from './payment-queries.service.js';
import type { Payment } from './payment.entity.js';
import { PaymentDetail, PaymentQuery, PaymentView } from './payment.schemas.js';

@Controller('payments')
export class PaymentsController {
  constructor(private readonly queries: PaymentQueriesService) {}

  @Get()
  @Replies(200, pageOf(PaymentView), 'List payments, newest first')
  list(
    @Query({ schema: PaymentQuery }) query: z.output<typeof PaymentQuery>,
  ): Promise<Page<Payment>> {
    return this.queries.list(query);
  }

  @Get(':id')
  @Replies(
    200,
    PaymentDetail,
    'Read a payment, with its latest attempts and what operators decided',
  )
  read(@Param('id', { schema: uuid }) id: z.output<typeof uuid>): Promise<object> {
    return this.queries.detail(id);
  }
}
