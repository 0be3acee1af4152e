import type { DynamicModule, FactoryProvider, ModuleMetadata, Type } from '@nestjs/common';

type CamelCase<Name> = Name extends `${infer Head}_${infer Tail}`
  ? `${Lowercase<Head>}${Capitalize<CamelCase<Tail>>}`
  : Name extends Uppercase<string>
    ? Lowercase<Name>
    : Name;

/** Each option is named like its variable: `kafkaGroupId` takes the place of `KAFKA_GROUP_ID`. */
export type Options<Settings> = { [Name in keyof Settings as CamelCase<Name>]?: Settings[Name] };

export interface AsyncOptions<Given>
  extends Pick<ModuleMetadata, 'imports'>, Pick<FactoryProvider<Given>, 'inject' | 'useFactory'> {}

export interface ConfigurableModule<Given> {
  new (): object;
  forRoot(options?: Given): DynamicModule;
  forRootAsync(options: AsyncOptions<Given>): DynamicModule;
}

function optionsToken(settings: Type): string {
  return `Options for ${settings.name}`;
}

/**
 * Makes the base of a module with `forRoot` and `forRootAsync`. As with `TypeOrmModule`, one call
 * in the root module configures it and makes it global. A plain import of the module, anywhere,
 * gives the same instance.
 */
export function configurable<Settings>(
  settings: Type<Settings>,
): ConfigurableModule<Options<Settings>> {
  class RootModule {}
  return class {
    static forRoot(options: Options<Settings> = {}): DynamicModule {
      return this.forRootAsync({ useFactory: () => options });
    }

    static forRootAsync({
      imports = [],
      ...factory
    }: AsyncOptions<Options<Settings>>): DynamicModule {
      const provide = optionsToken(settings);
      return {
        module: RootModule,
        global: true,
        imports: [this, ...imports],
        providers: [{ provide, ...factory }],
        exports: [this, provide],
      };
    }
  };
}

/** Provides settings that are read from the module's options, and then from the environment. */
export function provideSettings(settings: Type): FactoryProvider {
  return {
    provide: settings,
    inject: [{ token: optionsToken(settings), optional: true }],
    useFactory(options: Record<string, unknown> = {}): unknown {
      const given: Record<string, unknown> = { ...process.env, ...options };
      for (const [name, value] of Object.entries(options)) {
        const variable = name.replace(/[A-Z]/g, '_$&').toUpperCase();
        if (value !== undefined) given[variable] = String(value as string);
      }
      return new settings(given);
    },
  };
}
