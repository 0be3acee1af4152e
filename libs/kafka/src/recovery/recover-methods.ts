import { topicOf, type EventType } from '@app/events';
import { RECOVERED_TYPE, type RecoverMethod } from '@app/outbox';
import { Injectable } from '@nestjs/common';
import { DiscoveryService, MetadataScanner } from '@nestjs/core';

interface Found {
  type: EventType;
  method: RecoverMethod;
}

/** The app's `@Recover` methods, on its providers and controllers. */
@Injectable()
export class RecoverMethods {
  private found: Found[] | undefined;

  constructor(
    private readonly discovery: DiscoveryService,
    private readonly scanner: MetadataScanner,
  ) {}

  topics(): string[] {
    return this.all().map(({ type }) => topicOf(type));
  }

  of(type: string): Found | undefined {
    return this.all().find((each) => each.type.type === type);
  }

  private all(): Found[] {
    const { discovery, scanner } = this;
    this.found ??= [...discovery.getProviders(), ...discovery.getControllers()].flatMap(
      (wrapper) => {
        const instance = wrapper.instance as Record<string, RecoverMethod> | undefined;
        const prototype = instance && (Object.getPrototypeOf(instance) as object | null);
        if (!prototype || typeof instance !== 'object') return [];
        return scanner.getAllMethodNames(prototype).flatMap((name) => {
          const method = instance[name];
          const type =
            method && (Reflect.getMetadata(RECOVERED_TYPE, method) as EventType | undefined);
          return type ? [{ type, method: method.bind(instance) }] : [];
        });
      },
    );
    return this.found;
  }
}
