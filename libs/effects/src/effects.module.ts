import { DatabaseModule } from '@app/database';
import { MonitoringModule } from '@app/service';
import { Module, type DynamicModule, type Type } from '@nestjs/common';
import { EffectsService } from './effects.service.js';
import { EffectSettings } from './effects.settings.js';
import { KeyWindow } from './key-window.js';
import { Provider } from './provider.js';
import { EffectWorker } from './worker.js';

@Module({})
export class EffectsModule {
  /** Import it once, in the root module. Some module must also provide an `EffectObserver`. */
  static register(provider: Type<Provider>): DynamicModule {
    return {
      module: EffectsModule,
      global: true,
      imports: [DatabaseModule, MonitoringModule],
      providers: [
        { provide: Provider, useClass: provider },
        EffectSettings,
        KeyWindow,
        EffectsService,
        EffectWorker,
      ],
      exports: [EffectsService],
    };
  }
}
