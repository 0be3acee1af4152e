import { KafkaModule } from '@app/kafka';
import { bootstrap } from '@app/service';
import { Module, type DynamicModule } from '@nestjs/common';
import { AppModule as Billing } from '../../../apps/billing/src/app.module.js';
import { RabbitSettings, RabbitTransport } from './transport.js';

const billing = Reflect.getMetadata('imports', Billing) as DynamicModule[];

/** All of billing, with one transport in place of the other. */
@Module({
  imports: billing.filter(({ imports }) => !imports?.includes(KafkaModule)),
  providers: [RabbitSettings, RabbitTransport],
})
class BillingOnRabbit {}

await bootstrap({ name: 'billing', module: BillingOnRabbit, transport: RabbitTransport });
