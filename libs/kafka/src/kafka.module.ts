import { Module } from '@nestjs/common';
import { ConsumerController } from './consumer.controller.js';
import { KafkaAdmin, KafkaSettings } from './kafka.js';
import { KafkaReportController } from './report.controller.js';
import { KafkaRetention } from './retention.js';
import { Rewinds } from './rewinds.js';
import { Topics } from './topics.js';
import { KafkaTransport } from './transport.js';
import { UncommittedAdmin, Watermarks } from './watermarks.js';

export { kafkaSchema } from './rewinds.js';

@Module({
  controllers: [ConsumerController, KafkaReportController],
  providers: [
    KafkaSettings,
    KafkaAdmin,
    UncommittedAdmin,
    Topics,
    Watermarks,
    KafkaRetention,
    Rewinds,
    KafkaTransport,
  ],
})
export class KafkaModule {}
