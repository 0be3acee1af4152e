import { BadConfiguration } from '@app/service';
import { Injectable, type Abstract } from '@nestjs/common';
import { ModulesContainer } from '@nestjs/core';
import { EffectObserver } from './effect-observer.js';
import { Provider, type Adapter } from './provider.js';

export interface Route {
  provider: Adapter;
  observers: EffectObserver[];
}

/** Says which provider performs each kind of effect, and who observes it. */
@Injectable()
export class Routes {
  private routes: Map<string, Route> | undefined;

  constructor(private readonly modules: ModulesContainer) {}

  get kinds(): string[] {
    return [...this.byKind().keys()];
  }

  get providers(): Adapter[] {
    return [...new Set([...this.byKind().values()].map(({ provider }) => provider))];
  }

  kindsOf(provider: Adapter): string[] {
    return this.kinds.filter((kind) => this.of(kind).provider === provider);
  }

  of(kind: string): Route {
    const route = this.byKind().get(kind);
    if (route) return route;
    throw new Error(`No provider or observer has "${kind}" among its kinds`);
  }

  /** An observer may start effects itself, so they are looked for once all modules exist. */
  private byKind(): Map<string, Route> {
    return (this.routes ??= route(this.each(Provider), this.each(EffectObserver)));
  }

  private each<Instance>(token: Abstract<Instance>): Instance[] {
    const wrappers = [...this.modules.values()].flatMap(
      ({ providers }) => providers.get(token) ?? [],
    );
    return wrappers.map(({ instance }) => instance as Instance);
  }
}

export function route(providers: Adapter[], observers: EffectObserver[]): Map<string, Route> {
  const routes = new Map<string, Route>();
  for (const kind of new Set([...providers, ...observers].flatMap(({ kinds = [] }) => kinds))) {
    if (kind.includes(':')) throw new BadConfiguration(`The kind "${kind}" must not have a colon`);
    const named = providers.filter(({ kinds }) => kinds?.includes(kind));
    const takers = named.length > 0 ? named : providers.filter(({ kinds }) => !kinds);
    if (takers.length !== 1) {
      const names = takers.map(({ name }) => name).join(' and ') || 'No provider';
      throw new BadConfiguration(
        `${names} would get "${kind}". Put it in the kinds of one provider`,
      );
    }
    const watching = observers.filter(({ kinds }) => kinds.includes(kind));
    routes.set(kind, { provider: takers[0]!, observers: watching });
  }
  for (const provider of providers) {
    const { name } = provider;
    if (providers.some((other) => other !== provider && other.name === name)) {
      throw new BadConfiguration(`Two providers have the name ${name}`);
    }
    if (![...routes.values()].some((each) => each.provider === provider)) {
      const remedy = 'Give it `kinds`, or add { provide: EffectObserver, useClass: … } to a module';
      throw new BadConfiguration(`${name} would get no kind of effect. ${remedy}`);
    }
  }
  return routes;
}
