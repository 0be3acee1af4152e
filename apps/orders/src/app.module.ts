import { DatabaseModule } from '@app/database';
import { InboxModule } from '@app/inbox';
import { KafkaModule } from '@app/kafka';
import { OutboxModule } from '@app/outbox';
import { ServiceModule } from '@app/service';
import { Module } from '@nestjs/common';
import { OrdersModule } from './orders/orders.module.js';
import { schemas } from './schemas.js';

@Module({
  imports: [
    ServiceModule.forRoot(),
    DatabaseModule.register(schemas),
    OutboxModule.forRoot(),
    InboxModule.forRoot(),
    KafkaModule.forRoot(),
    OrdersModule,
  ],
})
export class AppModule {}
