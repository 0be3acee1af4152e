import { KafkaModule } from '@app/kafka';
import { bootstrap } from '@app/service';
import { Module, type Type } from '@nestjs/common';
import { AppModule as Billing } from '../../../apps/billing/src/app.module.js';
import { RabbitSettings, RabbitTransport } from './transport.js';

function billing(part: 'imports' | 'controllers' | 'providers'): Type[] {
  return Reflect.getMetadata(part, Billing) as Type[];
}

/** All of billing, with one transport in place of the other. */
@Module({
  imports: billing('imports').filter((module) => module !== KafkaModule),
  controllers: billing('controllers'),
  providers: [...billing('providers'), RabbitSettings, RabbitTransport],
})
class BillingOnRabbit {}

await bootstrap({ name: 'billing', module: BillingOnRabbit, transport: RabbitTransport });
