import { Module } from '@nestjs/common';
import { ConsumerController } from './consumer.controller.js';
import { KafkaAdmin, KafkaSettings } from './kafka.js';
import { KafkaRetention } from './retention.js';
import { Rewinds } from './rewinds.js';
import { Topics } from './topics.js';
import { KafkaTransport } from './transport.js';

export { kafkaSchema } from './rewinds.js';

@Module({
  controllers: [ConsumerController],
  providers: [KafkaSettings, KafkaAdmin, Topics, KafkaRetention, Rewinds, KafkaTransport],
})
export class KafkaModule {}
