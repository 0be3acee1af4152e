import { EffectSettings } from '@app/effects';
import { randomUUID } from 'node:crypto';
import { afterAll, describe, vi } from 'vitest';
import { ledgerOf } from '../../../../test/support/orders.js';
import { testProviderContract } from '../../../../test/support/provider-contract.js';
import { provider, stack } from '../../../../test/support/system.js';
import { MockProvider } from './mock-provider.js';

/** The mock's adapter, less some of what it offers. */
function create(lacks: string[]) {
  for (const name of ['DEMO_MODE', 'PROVIDER_URL', 'PROVIDER_TOKEN'])
    vi.stubEnv(name, stack.environment('billing')[name]);
  const [adapter, whole] = [0, 1].map((): any => new MockProvider(new EffectSettings()));
  const hasKeys = !lacks.includes('keys');
  for (const name of lacks) adapter[name] = undefined;
  if (!hasKeys) adapter.send = (call) => whole.send({ ...call, key: randomUUID() });
  adapter.contract = async () => ({
    ...(await whole.contract()),
    ...(!hasKeys && { keyRetentionMs: undefined }),
    inFlightMs: 500,
  });
  return adapter;
}
afterAll(() => void vi.unstubAllEnvs());

const LATE = ['retrieve', 'cancel', 'readWebhook', 'listEvents'];

describe.concurrent.for(
  Object.entries({
    everything: [],
    'five methods': LATE,
    'no lookup': ['lookup'],
    'no way to close a key': ['close'],
    'no search': ['search'],
    'keys alone': ['lookup', 'close', 'search', ...LATE],
    'a search alone': ['keys', 'lookup', 'close', ...LATE],
    nothing: ['keys', 'lookup', 'close', 'search', ...LATE],
  }),
)('a provider that offers %s', ([, lacks]) => {
  testProviderContract({
    create: () => create(lacks!),
    accepted: 'pm_ok',
    declined: 'pm_declined',
    needsAction: 'pm_requires_action',
    pending: 'pm_pending',
    settle: (reference, kind, outcome) =>
      provider.post('/control/settle', { reference, kind, outcome }),
    countCharges: async (id) => (await ledgerOf({ id })).charges.length,
  });
});
