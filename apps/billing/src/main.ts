import { KafkaTransport } from '@app/kafka';
import { bootstrap } from '@app/service';
import { AppModule } from './app.module.js';

await bootstrap({ name: 'billing', module: AppModule, transport: KafkaTransport });
