import { InboxModule } from '@app/inbox';
import { configurable, OperationsModule, provideSettings } from '@app/service';
import { Module } from '@nestjs/common';
import { DiscoveryModule } from '@nestjs/core';
import { KafkaAdmin, UncommittedAdmin } from './admin/kafka-admin.js';
import { KafkaReportController } from './admin/report.controller.js';
import { KafkaRetention } from './admin/retention.js';
import { Topics } from './admin/topics.js';
import { Watermarks } from './admin/watermarks.js';
import { KafkaSettings } from './client/settings.js';
import { ConsumerController } from './consumer/consumer.controller.js';
import { Positions } from './consumer/positions.js';
import { KafkaTransport } from './consumer/transport.js';
import { OwnOutbox } from './own-outbox.js';
import { ForgottenEvents } from './recovery/forgotten-events.js';
import { OutboxCheckpoint } from './recovery/outbox-checkpoint.js';
import { RecoverMethods } from './recovery/recover-methods.js';
import { RecoveriesController } from './recovery/recoveries.controller.js';
import { Recoveries } from './recovery/recoveries.js';
import { RecoveryService } from './recovery/recovery.service.js';
import { TopicLog } from './recovery/topic-log.js';

const admin = [KafkaAdmin, UncommittedAdmin, Topics, Watermarks, KafkaRetention];
const consumer = [KafkaTransport, Positions];
const recovery = [
  RecoveryService,
  Recoveries,
  ForgottenEvents,
  RecoverMethods,
  OutboxCheckpoint,
  TopicLog,
];

@Module({
  imports: [InboxModule, OperationsModule, DiscoveryModule],
  controllers: [ConsumerController, KafkaReportController, RecoveriesController],
  providers: [provideSettings(KafkaSettings), OwnOutbox, ...admin, ...consumer, ...recovery],
})
export class KafkaModule extends configurable(KafkaSettings) {}
