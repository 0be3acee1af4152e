import { EffectObserver } from '@app/effects';
import { Module } from '@nestjs/common';
import { AnnouncementsService } from './announcements.service.js';
import { OrderEventsController } from './order-events.controller.js';
import { PaymentQueriesService } from './payment-queries.service.js';
import { PaymentMetrics } from './payment.metrics.js';
import { PaymentsController } from './payments.controller.js';
import { PaymentsService } from './payments.service.js';
import { SettlementService } from './settlement.service.js';

@Module({
  controllers: [OrderEventsController, PaymentsController],
  providers: [
    PaymentsService,
    PaymentQueriesService,
    PaymentMetrics,
    SettlementService,
    AnnouncementsService,
    { provide: EffectObserver, useExisting: SettlementService },
  ],
})
export class PaymentsModule {}
