import type { Provider } from '@app/effects';
import type { Type } from '@nestjs/common';
import { MockProvider } from './mock-provider.js';

/** The adapter that the variable `PROVIDER` names. */
export function chosenProvider(): Type<Provider> {
  return MockProvider;
}
