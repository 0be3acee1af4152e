import { bootstrap } from '@app/service';
import { AppModule } from './app.module.js';

await bootstrap({ name: 'demo', module: AppModule });
