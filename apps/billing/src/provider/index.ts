import type { Provider } from '@app/effects';
import { BadConfiguration } from '@app/service';
import type { Type } from '@nestjs/common';
import { MockProvider } from './mock-provider.js';
import { StripeProvider } from './stripe/stripe-provider.js';

const ADAPTERS = new Map<string, Type<Provider>>([
  ['mock', MockProvider],
  ['stripe', StripeProvider],
]);

/** It fails when Nest makes it, so that the error is reported as any bad setting's is. */
class NoSuchProvider {
  constructor() {
    throw new BadConfiguration(`PROVIDER: Expected ${[...ADAPTERS.keys()].join(' or ')}`);
  }
}

/** The adapter that the variable `PROVIDER` names. */
export function chosenProvider(): Type<Provider> {
  const name = process.env.PROVIDER?.trim().toLowerCase() || 'mock';
  return ADAPTERS.get(name) ?? (NoSuchProvider as Type<Provider>);
}
