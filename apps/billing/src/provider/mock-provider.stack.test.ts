import { EffectSettings } from '@app/effects';
import { afterAll, vi } from 'vitest';
import { testProviderContract } from '../../../../test/support/provider-contract.js';
import { stack } from '../../../../test/support/system.js';
import { MockProvider } from './mock-provider.js';

function create() {
  for (const name of ['DEMO_MODE', 'PROVIDER_URL', 'PROVIDER_TOKEN'])
    vi.stubEnv(name, stack.environment('billing')[name]);
  return new MockProvider(new EffectSettings());
}
afterAll(() => void vi.unstubAllEnvs());

testProviderContract({ create, accepted: 'pm_ok', declined: 'pm_declined' });
