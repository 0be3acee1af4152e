import { Global, Module } from '@nestjs/common';
import { InboxService } from './core/inbox.service.js';
import { OperationsController } from './core/operations.controller.js';
import { InboxPruner } from './core/pruner.js';
import { DeadLettersController } from './dead-letters/dead-letters.controller.js';
import { DeadLetters } from './dead-letters/dead-letters.js';
import { Deliveries } from './events/deliveries.js';
import { Receiver } from './events/receiver.js';
import { Idempotency } from './http/idempotency.js';

@Global()
@Module({
  controllers: [DeadLettersController, OperationsController],
  providers: [InboxService, InboxPruner, Idempotency, Receiver, Deliveries, DeadLetters],
  exports: [InboxService, Idempotency, Receiver, Deliveries, DeadLetters],
})
export class InboxModule {}
