import { afterEach, expect, test, vi } from 'vitest';
import { StripeSettings } from './stripe.settings.js';

const GOOD = { STRIPE_SECRET_KEY: 'sk_test_abc', STRIPE_WEBHOOK_SECRET: 'whsec_abc' };

afterEach(() => void vi.unstubAllEnvs());

test('secrets are read as they are pasted', () => {
  const pasted = { STRIPE_SECRET_KEY: ' sk_test_abc\r', STRIPE_WEBHOOK_SECRET: 'whsec_abc ' };
  expect(new StripeSettings(pasted)).toMatchObject(GOOD);
});

test.for([
  [{ STRIPE_SECRET_KEY: '' }, 'STRIPE_SECRET_KEY: Not set'],
  [{ STRIPE_SECRET_KEY: 'pk_test_abc' }, 'STRIPE_SECRET_KEY: Expected a secret'],
  [{ STRIPE_WEBHOOK_SECRET: 'sk_test_abc' }, 'STRIPE_WEBHOOK_SECRET: Expected'],
  [{ STRIPE_URL: 'http://127.0.0.1:1/v1' }, 'STRIPE_URL: Must have no path'],
] as const)('%j is refused by name', ([changes, message]) => {
  expect(() => new StripeSettings({ ...GOOD, ...changes })).toThrow(message);
});

test('a live key is taken only outside the demo', () => {
  const live = { ...GOOD, STRIPE_SECRET_KEY: 'rk_live_abc' };
  vi.stubEnv('DEMO_MODE', 'true');
  expect(() => new StripeSettings(live)).toThrow('Is a live key');
  vi.stubEnv('DEMO_MODE', 'false');
  expect(new StripeSettings(live)).toMatchObject(live);
});
