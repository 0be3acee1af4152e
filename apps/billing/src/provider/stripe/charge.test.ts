import { ProviderUnavailable } from '@app/effects';
import { inspect } from 'node:util';
import { describe, expect, test, vi } from 'vitest';
import { chargeCall, restored, startFake } from '../../../../../test/support/stripe.js';

const [CREATE, CONFIRM, CANCEL, READ] = [/intents$/, /confirm$/, /cancel$/, /expand/];
const UNUSED = { kind: 'spent', unused: true };
const DECLINED = { kind: 'declined', detail: 'Your card was declined.' };

test('nothing is confirmed unless the ID of its intent has been saved', async () => {
  const { stripe, statuses } = await startFake();
  const call = { ...chargeCall(), save: () => Promise.reject(new Error('The lease was lost')) };
  await expect(stripe.send(call)).rejects.toThrow('The lease was lost');
  expect(statuses()).toEqual(['requires_confirmation']);
  expect(await stripe.lookup(restored({ ...call, save: async () => {} }))).toBeUndefined();
});

describe("after a restore has lost the intent's ID", () => {
  test.for(['send', 'lookup', 'close'])('%s finds the charge before a search can', async (ask) => {
    const { stripe, control, statuses } = await startFake();
    await control({ lookupLagMs: 3_600_000 });
    const call = chargeCall();
    const charged = await stripe.send(call);
    expect(await stripe.search(call)).toEqual([]);
    expect(await stripe[ask](restored(call))).toEqual(charged);
    expect(statuses()).toEqual(['succeeded']);
  });

  test.for(['pm_card_visa', 'pm_once'])(
    'and its key has expired, a lookup claims nothing and a search finds it: %s',
    async (paymentMethod) => {
      const { stripe, fake, ledger } = await startFake();
      fake.account.methods.set('pm_once', {});
      const call = chargeCall({ paymentMethod });
      const { receipt } = await stripe.send(call);
      fake.keys.expire(call.request.orderId);
      expect(await stripe.lookup(restored(call))).toBeUndefined();
      expect(await stripe.close(restored(call))).toMatchObject(UNUSED);
      expect(await stripe.search(restored(call))).toEqual([receipt]);
      expect((await ledger()).charges).toHaveLength(1);
    },
  );

  test('a replayed confirmation gives the present state, and not the stored one', async () => {
    const { stripe, settle } = await startFake();
    const call = chargeCall({ paymentMethod: 'pm_pending' });
    expect(await stripe.send(call)).toMatchObject({ kind: 'accepted' });
    await settle(call, 'succeeded');
    expect(await stripe.send(restored(call))).toMatchObject({ kind: 'succeeded' });
  });
});

describe('a stored 500', () => {
  test.for(['errorNoCharge', 'errorAfterCharge'])(
    'on creation is stepped over, to the same intent after a restore: %s',
    async (fault) => {
      const { stripe, plan, ledger } = await startFake();
      plan(CREATE, fault);
      const call = chargeCall();
      await expect(stripe.send(call)).rejects.toThrow('500');
      const charged = await stripe.send(call);
      expect(charged.kind).toBe('succeeded');
      expect(await stripe.send(restored(call))).toEqual(charged);
      expect((await ledger()).charges).toHaveLength(1);
    },
  );

  test('on every creation ends with the key unused', async () => {
    const { stripe, control } = await startFake();
    await control({ faultRates: { errorNoCharge: 1 } });
    const call = chargeCall();
    for (const _ of [1, 2, 3]) await expect(stripe.send(call)).rejects.toThrow('500');
    expect(await stripe.send(call)).toMatchObject(UNUSED);
  });

  test('on a confirmation that charged ends as that charge', async () => {
    const { stripe } = await startFake();
    const call = chargeCall({ paymentMethod: 'pm_error_after_charge' });
    await expect(stripe.send(call)).rejects.toThrow('500');
    expect(await stripe.send(call)).toMatchObject({ kind: 'succeeded' });
  });

  test('on a confirmation that did nothing ends with the intent cancelled', async () => {
    const { stripe, statuses } = await startFake();
    const call = chargeCall({ paymentMethod: 'pm_error_no_charge' });
    await expect(stripe.send(call)).rejects.toThrow('500');
    expect(await stripe.lookup(call)).toBeUndefined();
    expect(await stripe.send(call)).toMatchObject(UNUSED);
    expect(statuses()).toEqual(['canceled']);
  });
});

test('an error that Stripe has not stored leads to no second intent', async () => {
  const { stripe, plan, statuses } = await startFake();
  const call = chargeCall();
  const charged = await stripe.send(call);
  plan(CREATE, 'unavailable');
  await expect(stripe.send(restored(call))).rejects.toThrow('503');
  expect(await stripe.send(restored(call))).toEqual(charged);
  expect(statuses()).toEqual(['succeeded']);
});

test('a slow confirmation is running for others, and cannot land once its key is closed', async () => {
  const { stripe, control, statuses } = await startFake({ PROVIDER_TIMEOUT_MS: '300' });
  await control({ slowMs: 1500 });
  const call = chargeCall({ paymentMethod: 'pm_slow' });
  await expect(stripe.send(call)).rejects.toThrow('timeout');
  expect(await stripe.send(call)).toEqual({ kind: 'running' });
  expect(await stripe.close(call)).toMatchObject(UNUSED);
  await vi.waitFor(async () => expect(await stripe.send(call)).toMatchObject(UNUSED), 4000);
  expect(statuses()).toEqual(['canceled']);
});

test("a method's requests share one timeout", async () => {
  const { stripe, control } = await startFake({ PROVIDER_TIMEOUT_MS: '500' });
  await control({ latencyMs: 300 });
  await expect(stripe.send(chargeCall())).rejects.toThrow(/timeout|in time/);
});

describe('a decline', () => {
  test('cancels its intent, so that nobody can pay it later, and keeps its reason', async () => {
    const { stripe, statuses } = await startFake();
    const call = chargeCall({ paymentMethod: 'pm_card_visa_chargeDeclined' });
    expect(await stripe.send(call)).toEqual(DECLINED);
    expect(statuses()).toEqual(['canceled']);
    for (const ask of ['send', 'lookup', 'close'])
      expect(await stripe[ask](restored(call))).toEqual(DECLINED);
  });

  test('is not reported until its intent is cancelled', async () => {
    const { stripe, plan, settle, statuses } = await startFake();
    const call = chargeCall({ paymentMethod: 'pm_card_authenticationRequired' });
    const { id } = await stripe.send(call);
    await settle(call, 'failed');
    plan(CANCEL, 'errorNoCharge');
    await expect(stripe.retrieve(call, id)).rejects.toThrow('500');
    expect(await stripe.retrieve(call, id)).toEqual(DECLINED);
    expect(statuses()).toEqual(['canceled']);
  });
});

test('an intent that waits for the customer tells the browser how, and can be cancelled', async () => {
  const { stripe, fake } = await startFake();
  const call = chargeCall({ paymentMethod: 'pm_card_authenticationRequired' });
  const { id, data } = await stripe.send(call);
  const clientSecret = fake.account.intent(id).client_secret;
  expect(data).toEqual({ nextAction: { type: 'use_stripe_sdk', clientSecret } });
  expect(await stripe.search(call)).toMatchObject([{ id, pending: true }]);
  expect(await stripe.cancel(call, id)).toMatchObject({ kind: 'declined' });
  expect(await stripe.retrieve(call, id)).toMatchObject({ kind: 'declined' });
  expect(await stripe.search(call)).toEqual([]);
});

test('a cancellation that is too late says how things stand', async () => {
  const { stripe, settle } = await startFake();
  const call = chargeCall({ paymentMethod: 'pm_pending' });
  const { id } = await stripe.send(call);
  expect(await stripe.cancel(call, id)).toEqual({ kind: 'accepted', id });
  await settle(call, 'succeeded');
  expect(await stripe.cancel(call, id)).toMatchObject({ kind: 'succeeded' });
});

test('a search gives the present status, though the index has an old one', async () => {
  const { stripe, control, settle } = await startFake();
  const call = chargeCall({ paymentMethod: 'pm_pending' });
  await stripe.send(call);
  await control({ clockAheadMs: 120_000, lookupLagMs: 60_000 });
  await settle(call, 'succeeded');
  expect(await stripe.search(call)).toEqual([(await stripe.lookup(call)).receipt]);
});

test('a search takes an order ID as text, in its own letter case, and reads every page', async () => {
  const { stripe, fake } = await startFake();
  const orderId = `o'1" OR \\ é`;
  const call = chargeCall({ orderId });
  const { receipt } = await stripe.send(call);
  await stripe.send(chargeCall({ orderId: orderId.toUpperCase() }));
  const other = { amount: 100, currency: 'eur', metadata: { order_id: orderId.toUpperCase() } };
  for (let count = 0; count < 100; count++) fake.account.create(other);
  expect(await stripe.search(call)).toEqual([receipt]);
});

test.for([
  [{ amount: 49 }, 'at least'],
  [{ amount: 999_999_999_999 }, 'no more than'],
  [{ currency: 'XXX' }, 'Invalid currency'],
  [{ currency: 'MGA', amount: 250_001 }, 'whole ariary'],
  [{ currency: 'UGX' }, 'UGX'],
  [{ paymentMethod: 'pm_nothing' }, 'No such PaymentMethod'],
  [{ paymentMethod: 'pm_saved' }, 'belongs to a customer'],
] as const)('%j is declined with the reason, and can be voided', async ([changes, reason]) => {
  const { stripe, fake, statuses } = await startFake();
  fake.account.methods.set('pm_saved', { customer: 'cus_NffrFeUfNV2Hib' });
  const call = chargeCall(changes);
  const detail = expect.stringContaining(reason);
  expect(await stripe.send(call)).toEqual({ kind: 'declined', detail });
  expect(await stripe.close(call)).toMatchObject(UNUSED);
  expect(statuses()).toEqual([]);
});

test('a confirmation that Stripe refuses is declined with the reason', async () => {
  const { stripe, fake, statuses } = await startFake();
  fake.account.methods.set('pm_once', {});
  const [first, second] = [1, 2].map(() => chargeCall({ paymentMethod: 'pm_once' }));
  await stripe.lookup(second);
  await stripe.send(first);
  const detail = expect.stringContaining('used before');
  expect(await stripe.send(second)).toEqual({ kind: 'declined', detail });
  expect(statuses()).toEqual(['canceled', 'succeeded']);
});

test.for([
  ['JPY', 500, 500],
  ['ISK', 500, 50_000],
  ['MGA', 250_000, 2500],
  ['KWD', 2500, 2500],
] as const)('%s %i is %i at Stripe', async ([currency, amount, atStripe]) => {
  const { stripe, ledger } = await startFake();
  const { receipt } = await stripe.send(chargeCall({ currency, amount }));
  expect(receipt.matches).toBe(true);
  expect((await ledger()).charges).toMatchObject([{ currency, amount: atStripe }]);
});

test("a saved payment method is charged when the order names Stripe's customer", async () => {
  const { stripe, fake } = await startFake();
  const customerId = 'cus_NffrFeUfNV2Hib';
  fake.account.methods.set('pm_saved', { customer: customerId });
  const call = chargeCall({ paymentMethod: 'pm_saved', customerId });
  expect(await stripe.send(call)).toMatchObject({ kind: 'succeeded' });
});

test('Stripe is unavailable only until it has read a confirmation', async () => {
  const { stripe, plan } = await startFake();
  const call = chargeCall();
  for (const path of [CREATE, CONFIRM]) {
    plan(path, 'rateLimited');
    await expect(stripe.send(call)).rejects.toThrow(ProviderUnavailable);
  }
  await stripe.send(call);
  plan(READ, 'rateLimited');
  const error = await stripe.send(call).catch((error) => error);
  expect(error.message).toContain('429');
  expect(error).not.toBeInstanceOf(ProviderUnavailable);
});

test('a wrong key makes Stripe unavailable', async () => {
  const { stripe } = await startFake({ STRIPE_SECRET_KEY: 'sk_test_wrong' });
  await expect(stripe.send(chargeCall())).rejects.toThrow(ProviderUnavailable);
});

test('a failure to connect names its cause', async () => {
  const { stripe, fake } = await startFake();
  await fake.stop();
  await expect(stripe.send(chargeCall())).rejects.toThrow('ECONNREFUSED');
});

test('an ID that Stripe does not know is rejected, and not tried for ever', async () => {
  const { stripe } = await startFake();
  expect(await stripe.retrieve(chargeCall(), 'pi_other')).toMatchObject({ kind: 'rejected' });
});

test('neither a reason nor an error repeats a client secret', async () => {
  const { stripe, plan } = await startFake();
  const answer = await stripe.send(chargeCall({ paymentMethod: 'pi_1_secret_abc' }));
  expect(answer).toEqual({ kind: 'declined', detail: "No such PaymentMethod: '[secret]'" });
  plan(CANCEL, 'errorNoCharge');
  const error = await stripe.send(chargeCall({ paymentMethod: 'pm_declined' })).catch((e) => e);
  expect(error.message).toContain('500');
  expect(inspect(error, { depth: null })).not.toContain('_secret_');
});

test("a search does not cancel someone else's intent for the same order", async () => {
  const { stripe, fake, statuses } = await startFake();
  const call = chargeCall();
  await stripe.lookup(call);
  const [intent] = fake.account.intents.values();
  const metadata = { order_id: call.request.orderId };
  Object.assign(intent!, { status: 'requires_payment_method', metadata });
  expect([await stripe.search(call), statuses()]).toEqual([[], ['requires_payment_method']]);
});
