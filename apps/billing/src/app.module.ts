import { DatabaseModule } from '@app/database';
import { EffectsModule } from '@app/effects';
import { InboxModule } from '@app/inbox';
import { KafkaModule } from '@app/kafka';
import { OutboxModule } from '@app/outbox';
import { OperationsModule } from '@app/service';
import { Module } from '@nestjs/common';
import { BalanceController } from './ledger/balance.controller.js';
import { OrderEvents } from './payments/order-events.js';
import { PaymentMetrics } from './payments/payment.metrics.js';
import { PaymentsController } from './payments/payments.controller.js';
import { Settlement } from './payments/settlement.js';
import { MockProvider } from './provider/mock-provider.js';
import { ReviewsController } from './reviews/reviews.controller.js';
import { schemas } from './schemas.js';

@Module({
  imports: [
    DatabaseModule.register(schemas),
    OperationsModule,
    OutboxModule,
    InboxModule,
    KafkaModule,
    EffectsModule.register(MockProvider),
  ],
  controllers: [OrderEvents, PaymentsController, BalanceController, ReviewsController],
  providers: [Settlement, PaymentMetrics],
})
export class AppModule {}
