import Stripe from 'stripe';
import { expect, onTestFinished, test } from 'vitest';
import { FakeStripe } from './fake-stripe.js';

/** A client that creates and confirms in one request, and trusts its idempotency key. */
async function carelessClient() {
  const fake = await FakeStripe.start();
  onTestFinished(() => fake.stop());
  const { hostname: host, port } = new URL(fake.control.url);
  const options = { host, port, protocol: 'http', maxNetworkRetries: 0, telemetry: false } as const;
  const stripe = new Stripe(fake.variables.STRIPE_SECRET_KEY, options);
  const charge = (idempotencyKey, payment_method = 'pm_ok', more = {}) =>
    stripe.paymentIntents.create(
      {
        amount: 2500,
        currency: 'eur',
        payment_method,
        confirm: true,
        automatic_payment_methods: { enabled: true, allow_redirects: 'never' },
        metadata: { order_id: 'order' },
        ...more,
      },
      { idempotencyKey },
    );
  const control = (route, body = {}) =>
    fake.control.post(`/control/${route}`, { reference: 'order', ...body });
  const charges = async () => (await fake.control.get<any>('/control/ledger')).charges.length;
  return { fake, stripe, charge, control, charges };
}

const SUCCEED = { kind: 'charge', outcome: 'succeeded' };

test('it charges twice a client that sends a key which has expired', async () => {
  const { charge, control, charges } = await carelessClient();
  await charge('key');
  await charge('key');
  expect(await charges()).toBe(1);
  await control('expire-keys');
  await charge('key');
  expect(await charges()).toBe(2);
});

test('it charges twice a client that takes a 500 and an empty search for a failure', async () => {
  const { stripe, charge, control, charges } = await carelessClient();
  await expect(charge('first', 'pm_error_no_charge')).rejects.toMatchObject({ statusCode: 500 });
  const query = "metadata['order_id']:'order'";
  expect((await stripe.paymentIntents.search({ query })).data).toEqual([]);
  await charge('second');
  await control('settle', SUCCEED);
  expect(await charges()).toBe(2);
  await expect(charge('first', 'pm_error_no_charge')).rejects.toMatchObject({
    statusCode: 500,
    headers: { 'idempotent-replayed': 'true' },
  });
});

test('a key replays its first body, and refuses other parameters', async () => {
  const { charge, control } = await carelessClient();
  await charge('key', 'pm_pending');
  await control('settle', SUCCEED);
  expect(await charge('key', 'pm_pending')).toMatchObject({ status: 'processing' });
  await expect(charge('key')).rejects.toMatchObject({ rawType: 'idempotency_error' });
});

test('a key stores a decline, and not a request that is malformed', async () => {
  const { charge } = await carelessClient();
  await expect(charge('key', 'pm_ok', { colour: 'red' })).rejects.toThrow('colour');
  await expect(charge('key', 'pm_declined')).rejects.toMatchObject({ statusCode: 402 });
  await expect(charge('key', 'pm_declined')).rejects.toMatchObject({
    headers: { 'idempotent-replayed': 'true' },
  });
});

test('its ledger comes in pages, and only with the token', async () => {
  const { fake, charge } = await carelessClient();
  for (const key of ['a', 'b', 'c']) await charge(key);
  const sizes: number[] = [];
  for await (const { charges } of fake.control.pages<any>('/control/ledger?limit=2'))
    sizes.push(charges.length);
  expect(sizes).toEqual([2, 1]);
  expect((await fetch(`${fake.control.url}/control/ledger`)).status).toBe(401);
});
