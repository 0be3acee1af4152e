import { DatabaseModule } from '@app/database';
import { InboxModule } from '@app/inbox';
import { KafkaModule } from '@app/kafka';
import { OutboxModule } from '@app/outbox';
import { OperationsModule } from '@app/service';
import { Module } from '@nestjs/common';
import { OrderMetrics } from './orders/order.metrics.js';
import { OrdersController } from './orders/orders.controller.js';
import { Orders } from './orders/orders.js';
import { PaymentEvents } from './orders/payment-events.js';
import { schemas } from './schemas.js';

@Module({
  imports: [
    DatabaseModule.register(schemas),
    OperationsModule,
    OutboxModule,
    InboxModule,
    KafkaModule,
  ],
  controllers: [OrdersController, PaymentEvents],
  providers: [Orders, OrderMetrics],
})
export class AppModule {}
