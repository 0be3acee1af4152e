import { Global, Module, type DynamicModule, type Type } from '@nestjs/common';
import { Effects } from './effects.js';
import { Provider } from './provider.js';
import { Recorder } from './recorder.js';
import { EffectSettings, KeyWindow } from './window.js';
import { Worker } from './worker.js';

@Global()
@Module({})
export class EffectsModule {
  static register(provider: Type<Provider>): DynamicModule {
    return {
      module: EffectsModule,
      providers: [
        { provide: Provider, useClass: provider },
        EffectSettings,
        KeyWindow,
        Effects,
        Recorder,
        Worker,
      ],
      exports: [Effects],
    };
  }
}
