import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { testProviderContract } from '../../../../../test/support/provider-contract.js';
import { adapterWith } from '../../../../../test/support/stripe.js';
import { FakeStripe } from '../../../../../tools/fake-stripe/fake-stripe.js';

const TEST_METHODS = {
  accepted: 'pm_card_visa',
  declined: 'pm_card_visa_chargeDeclined',
  needsAction: 'pm_card_authenticationRequired',
};

function sandboxAdapter(key: string) {
  if (!/^[sr]k_test_/.test(key.trim()))
    throw new Error('STRIPE_TEST_KEY must be a test key, since these tests make charges');
  return adapterWith({
    STRIPE_SECRET_KEY: key,
    STRIPE_WEBHOOK_SECRET: 'whsec_unused',
    PROVIDER_TIMEOUT_MS: '30000',
  });
}

describe('the fake', () => {
  const lagMs = 100;
  let fake: FakeStripe;
  beforeAll(async () => {
    fake = await FakeStripe.start();
    await fake.control.expect('PUT', '/control', { body: { lookupLagMs: lagMs, latencyMs: 10 } });
  });
  afterAll(() => fake.stop());

  testProviderContract({
    ...TEST_METHODS,
    create: () => adapterWith(fake.variables),
    lagMs: 2 * lagMs,
    pending: 'pm_pending',
    settle: (reference, kind, outcome) =>
      fake.control.post('/control/settle', { reference, kind, outcome }),
    countCharges: async (id) =>
      (await fake.control.get<any>(`/control/ledger?reference=${id}`)).charges.length,
  });
});

const { STRIPE_TEST_KEY } = process.env;

describe.runIf(STRIPE_TEST_KEY)('a sandbox', () => {
  // A sandbox takes 25 requests a second, and the tests run side by side.
  beforeAll(() => {
    const send = fetch;
    let turn = Promise.resolve();
    vi.stubGlobal('fetch', (url, init) =>
      (turn = turn.then(() => sleep(100))).then(() => send(url, init)),
    );
    return () => void vi.unstubAllGlobals();
  });

  const create = () => sandboxAdapter(STRIPE_TEST_KEY!);
  testProviderContract({ ...TEST_METHODS, create, lagMs: 60_000 });
});

test.for(['sk_live_abc', 'rk_live_abc'])('the contract is not tested with %s', (key) => {
  expect(() => sandboxAdapter(key)).toThrow('must be a test key');
});
