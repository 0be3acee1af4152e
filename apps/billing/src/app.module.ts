import { DatabaseModule } from '@app/database';
import { EffectsModule } from '@app/effects';
import { InboxModule } from '@app/inbox';
import { KafkaModule } from '@app/kafka';
import { OutboxModule } from '@app/outbox';
import { ServiceModule } from '@app/service';
import { Module } from '@nestjs/common';
import { LedgerModule } from './ledger/ledger.module.js';
import { PaymentsModule } from './payments/payments.module.js';
import { chosenProvider } from './provider/index.js';
import { ReviewsModule } from './reviews/reviews.module.js';
import { schemas } from './schemas.js';

@Module({
  imports: [
    ServiceModule.forRoot(),
    DatabaseModule.register(schemas),
    OutboxModule.forRoot(),
    InboxModule.forRoot(),
    KafkaModule.forRoot(),
    EffectsModule.register(chosenProvider()),
    PaymentsModule,
    LedgerModule,
    ReviewsModule,
  ],
})
export class AppModule {}
