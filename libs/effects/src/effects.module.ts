import { InboxModule } from '@app/inbox';
import { OperationsModule } from '@app/service';
import { Module, type DynamicModule, type Type } from '@nestjs/common';
import { Leases } from './attempts/leases.js';
import { Reports } from './attempts/reports.js';
import { Workers } from './attempts/workers.js';
import { EffectStore } from './effect-store.js';
import { EffectMetrics } from './effect.metrics.js';
import { EffectsService } from './effects.service.js';
import { EffectSettings } from './effects.settings.js';
import { NewsService } from './news/news.service.js';
import { Sweeper } from './news/sweeper.js';
import { WebhooksController } from './news/webhooks.controller.js';
import { Provider } from './provider.js';
import { EffectsController } from './reviews/effects.controller.js';
import { EffectReviewsService } from './reviews/reviews.service.js';
import { Routes } from './routes.js';

@Module({
  imports: [InboxModule, OperationsModule],
  controllers: [EffectsController, WebhooksController],
  providers: [
    EffectSettings,
    Routes,
    EffectStore,
    EffectsService,
    Leases,
    Reports,
    Workers,
    NewsService,
    Sweeper,
    EffectReviewsService,
    EffectMetrics,
  ],
  exports: [EffectSettings, EffectsService, EffectReviewsService, InboxModule],
})
export class EffectsModule {
  /** Import it once for each provider. */
  static register(provider: Type<Provider>): DynamicModule {
    return {
      module: class ProviderModule {},
      global: true,
      imports: [EffectsModule],
      providers: [{ provide: Provider, useClass: provider }],
      exports: [EffectsModule],
    };
  }
}
