import { topicOf } from '@app/events';
import type { Subscription } from '@app/inbox';
import type { DiscoveryService, MetadataScanner } from '@nestjs/core';
import { PATTERN_EXTRAS_METADATA } from '@nestjs/microservices/constants.js';

/**
 * The topics of the app's `@Inbox` handlers. They are read from the controllers, since a recovery
 * needs them before Nest has given the handlers to the transport.
 */
export function subscribedTopics(discovery: DiscoveryService, scanner: MetadataScanner): string[] {
  const methods = discovery.getControllers().flatMap(({ metatype }) => {
    const prototype = metatype?.prototype as Record<string, object>;
    return scanner.getAllMethodNames(prototype).map((name) => prototype[name]!);
  });
  const types = methods.flatMap((method) => {
    const { subscription } = (Reflect.getMetadata(PATTERN_EXTRAS_METADATA, method) ?? {}) as {
      subscription?: Subscription;
    };
    return subscription ? [subscription, ...(subscription.versions ?? [])] : [];
  });
  return [...new Set(types.map(({ type }) => topicOf(type)))];
}
