import { topicOf, type EventType } from '@app/events';
import { RecoveredType, type RecoverMethod } from '@app/outbox';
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
    return (this.found ??= [...discovery.getProviders(), ...discovery.getControllers()].flatMap(
      (wrapper) => {
        // A provider may have no value, or have one only during a request.
        if (!wrapper.instance) return [];
        const instance = Object(wrapper.instance) as Record<string, RecoverMethod>;
        return scanner
          .getAllMethodNames(Object.getPrototypeOf(instance) as object)
          .flatMap((name) => {
            const type = discovery.getMetadataByDecorator(RecoveredType, wrapper, name);
            return type ? [{ type, method: instance[name]!.bind(instance) }] : [];
          });
      },
    ));
  }
}
