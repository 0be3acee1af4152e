import { DatabaseModule } from '@app/database';
import { EffectsModule } from '@app/effects';
import { KafkaModule } from '@app/kafka';
import { OperationsModule } from '@app/service';
import { Module } from '@nestjs/common';
import { LedgerModule } from './ledger/ledger.module.js';
import { PaymentsModule } from './payments/payments.module.js';
import { MockProvider } from './provider/mock-provider.js';
import { ReviewsModule } from './reviews/reviews.module.js';
import { schemas } from './schemas.js';

@Module({
  imports: [
    DatabaseModule.register(schemas),
    OperationsModule,
    KafkaModule,
    EffectsModule.register(MockProvider),
    PaymentsModule,
    LedgerModule,
    ReviewsModule,
  ],
})
export class AppModule {}
