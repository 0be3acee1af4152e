import { assertMigrated, Database, DatabaseModule } from '@app/database';
import { configurable, MonitoringModule, OperationsModule, provideSettings } from '@app/service';
import { Module, type OnModuleInit } from '@nestjs/common';
import { InboxPruner } from './core/inbox.pruner.js';
import { InboxService } from './core/inbox.service.js';
import { OperationsController } from './core/operations.controller.js';
import { DeadLettersController } from './dead-letters/dead-letters.controller.js';
import { DeadLettersService } from './dead-letters/dead-letters.service.js';
import { RedriveService } from './dead-letters/redrive.service.js';
import { Attempts } from './events/attempts.js';
import { Deliveries } from './events/deliveries.js';
import { PoisonMessageGuard } from './events/poison-message.guard.js';
import { Receiver } from './events/receiver.js';
import { Idempotency } from './http/idempotency.js';
import { ReplyPruner } from './http/reply.pruner.js';
import { inboxSchema } from './inbox.schema.js';
import { InboxSettings } from './inbox.settings.js';
import { RetryWorker } from './waiting/retry.worker.js';
import { WaitingMessagesController } from './waiting/waiting-messages.controller.js';
import { WaitingMessagesService } from './waiting/waiting-messages.service.js';
import { WaitingOperationsService } from './waiting/waiting-operations.service.js';

/** What a transport needs. */
const forTransports = [Receiver, Deliveries, PoisonMessageGuard, DeadLettersService, InboxPruner];

@Module({
  imports: [DatabaseModule, MonitoringModule, OperationsModule],
  controllers: [DeadLettersController, WaitingMessagesController, OperationsController],
  providers: [
    provideSettings(InboxSettings),
    InboxService,
    Idempotency,
    ReplyPruner,
    ...forTransports,
    Attempts,
    RetryWorker,
    WaitingMessagesService,
    WaitingOperationsService,
    RedriveService,
  ],
  exports: [
    InboxSettings,
    InboxService,
    Idempotency,
    ...forTransports,
    DatabaseModule,
    MonitoringModule,
  ],
})
export class InboxModule extends configurable(InboxSettings) implements OnModuleInit {
  constructor(private readonly database: Database) {
    super();
  }

  onModuleInit(): Promise<void> {
    return assertMigrated(this.database, 'inboxSchema', inboxSchema);
  }
}
