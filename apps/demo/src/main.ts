import { bootstrap } from '@app/service';
import { AppModule } from './app.module.js';

// It asks for no token. It holds the services' tokens, and `SameSite` says who may use them.
await bootstrap({ name: 'demo', module: AppModule, tokens: {} });
