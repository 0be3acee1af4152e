import { EffectObserver } from '@app/effects';
import { InboxModule } from '@app/inbox';
import { OutboxModule } from '@app/outbox';
import { Module } from '@nestjs/common';
import { OrderEventsController } from './order-events.controller.js';
import { PaymentQueriesService } from './payment-queries.service.js';
import { PaymentMetrics } from './payment.metrics.js';
import { PaymentsController } from './payments.controller.js';
import { PaymentsService } from './payments.service.js';
import { SettlementService } from './settlement.service.js';

@Module({
  imports: [InboxModule, OutboxModule],
  controllers: [OrderEventsController, PaymentsController],
  providers: [
    PaymentsService,
    PaymentQueriesService,
    PaymentMetrics,
    { provide: EffectObserver, useClass: SettlementService },
  ],
})
export class PaymentsModule {}
