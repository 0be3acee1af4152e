import { Connect, Connector, OutboxSettings, Republisher, Slot } from '@app/outbox';
import { Injectable, type Type } from '@nestjs/common';
import { DiscoveryService, ModuleRef } from '@nestjs/core';

export interface OutboxParts {
  config: OutboxSettings;
  connect: Connect;
  connector: Connector;
  slot: Slot;
  republisher: Republisher;
}

/** Finds the service's outbox. One that only consumes does not import `OutboxModule`, and has none. */
@Injectable()
export class OwnOutbox {
  private readonly exists: boolean;

  constructor(
    private readonly modules: ModuleRef,
    discovery: DiscoveryService,
  ) {
    this.exists = discovery.getProviders().some(({ token }) => token === Connector);
  }

  find(): OutboxParts | undefined {
    if (!this.exists) return undefined;
    const get = <Part>(type: Type<Part>): Part => this.modules.get(type, { strict: false });
    return {
      config: get(OutboxSettings),
      connect: get(Connect),
      connector: get(Connector),
      slot: get(Slot),
      republisher: get(Republisher),
    };
  }
}
