import { EffectSettings } from '@app/effects';
import { randomBytes, randomUUID } from 'node:crypto';
import { onTestFinished, vi } from 'vitest';
import { StripeProvider } from '../../apps/billing/src/provider/stripe/stripe-provider.js';
import { FakeStripe } from '../../tools/fake-stripe/fake-stripe.js';

/** The adapter, as billing would make it with these variables. */
export function adapterWith(variables: Record<string, string | undefined>) {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  try {
    return new StripeProvider(new EffectSettings());
  } finally {
    vi.unstubAllEnvs();
  }
}

/** A fake and an adapter for it, for the length of a test. */
export async function startFake(variables = {}) {
  const fake = await FakeStripe.start();
  onTestFinished(() => fake.stop());
  const control = (body) => fake.control.expect('PUT', '/control', { body });
  await control({ lookupLagMs: 0 });
  return {
    fake,
    control,
    stripe: adapterWith({ ...fake.variables, ...variables }) as any,
    ledger: () => fake.control.get<any>('/control/ledger'),
    statuses: () => [...fake.account.intents.values()].map(({ status }) => status),
    plan: (path: RegExp, ...faults) =>
      fake.behaviour.planned.push(...faults.map((fault) => ({ path, fault }))),
    settle: ({ request: { orderId, kind } }, outcome) =>
      fake.control.post('/control/settle', { reference: orderId, kind, outcome }),
  };
}

function callOf(request) {
  return {
    key: randomBytes(32).toString('hex'),
    reference: `${request.kind}:${randomUUID()}`,
    request,
    state: undefined,
    async save(state) {
      this.state = state;
    },
  };
}

export const chargeCall = (changes = {}) =>
  callOf({
    kind: 'charge',
    paymentId: randomUUID(),
    orderId: randomUUID(),
    customerId: 'cus_1',
    amount: 2500,
    currency: 'EUR',
    paymentMethod: 'pm_card_visa',
    ...changes,
  });

export const refundCall = ({ request }, chargeId) =>
  callOf({ ...request, kind: 'refund', chargeId });

/** The same call after a restore, which loses its state and gives its payment a new ID. */
export const restored = (call) => ({
  ...call,
  state: undefined,
  request: { ...call.request, paymentId: randomUUID() },
});
