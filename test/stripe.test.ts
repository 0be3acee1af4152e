import { audit } from '@app/audit';
import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { sign } from '../tools/fake-stripe/events.js';
import { FakeStripe } from '../tools/fake-stripe/fake-stripe.js';
import { dump } from '../tools/stack/dump.js';
import {
  balancesOf,
  cancel,
  paymentBecomes,
  paymentOf,
  place,
  resolveReview,
  statusOf,
} from './support/orders.js';
import { healedSince } from './support/recovery.js';
import { apis, billing, healthy, metric, orders, sql, stack, until } from './support/system.js';

let fake: FakeStripe;

async function restart(name, variables = {}) {
  await stack.stop(name);
  await stack.start(name, variables);
}

async function switchOver(settings) {
  const variables = { ...fake.variables, LOG_LEVEL: 'debug', ...settings };
  await Promise.all([restart('billing', variables), restart('orders', variables)]);
  await healthy();
}

beforeAll(async () => {
  fake = await FakeStripe.start();
  fake.sendWebhooksTo(billing.url);
  // As in an outage at Stripe, a search shows nothing new.
  await control({ lookupLagMs: 3_600_000 });
  // Without the second replica that the chaos run has added, which would use the mock.
  await stack.up(stack.names.filter((name) => name !== 'billing-2'));
  await switchOver({ PROVIDER_SWEEP_MS: '3600000', PAYMENT_ACTION_TIMEOUT_MS: '3600000' });
});

afterAll(async () => {
  await Promise.all([restart('billing'), restart('orders')]);
  await fake.stop();
});

const control = (body) => fake.control.expect('PUT', '/control', { body });
const settle = ({ id: reference }, kind, outcome, webhook = true) =>
  fake.control.post('/control/settle', { reference, kind, outcome, webhook });
const orderOf = ({ id }) => orders.get(`/orders/${id}`);
const intentsOf = ({ id }) =>
  [...fake.account.intents.values()].filter(({ metadata }) => metadata.order_id === id);

async function placeUntil(status, paymentMethod, changes = {}) {
  const order = await place({ paymentMethod, ...changes });
  await paymentBecomes(order, status);
  return order;
}

async function approve(order) {
  const reply = await resolveReview(await paymentBecomes(order, 'needs_review'), 'approve');
  expect(reply.status).toBeLessThan(300);
}

/** Waits for the order, the payment and Stripe's ledger to end like this, and audits them. */
async function expectEnd(order, [orderStatus, paymentStatus], charges, refunds) {
  await until(async () => {
    const ledger = await fake.control.get<any>(`/control/ledger?reference=${order.id}`);
    const [balance] = await balancesOf(order);
    const statuses = [await statusOf(order), (await paymentOf(order))?.status];
    return [...statuses, ledger.charges.length, ledger.refunds.length, balance?.paid];
  }, [orderStatus, paymentStatus, charges, refunds, (charges - refunds) * order.total]);
  const customers = (id) => id === order.customerId;
  expect(await audit({ ...apis, provider: fake.control }, { customers })).toMatchObject({
    ok: true,
    examples: [],
  });
}
const expectPaid = (order) => expectEnd(order, ['paid', 'succeeded'], 1, 0);
const expectDeclined = (order) => expectEnd(order, ['declined', 'declined'], 0, 0);
const expectVoided = (order) => expectEnd(order, ['cancelled', 'voided'], 0, 0);
const expectRefunded = (order) => expectEnd(order, ['cancelled', 'refunded'], 1, 1);

// The sweep is off and a poll comes after a minute, so each late outcome here came by webhook.
describe.concurrent('with PROVIDER=stripe', { timeout: 50_000 }, () => {
  test.for([
    'pm_card_visa',
    'pm_request_lost',
    'pm_reply_lost',
    'pm_bad_gateway',
    'pm_error_after_charge',
  ])('%s is charged once, and refunded once', async (paymentMethod) => {
    const order = await place({ paymentMethod });
    await expectPaid(order);
    await cancel(order);
    await expectRefunded(order);
    expect(intentsOf(order)).toHaveLength(1);
  });

  test.for([
    ['pm_card_visa_chargeDeclined', {}, 'Your card was declined.'],
    ['pm_card_visa', { items: [{ sku: 'pin', quantity: 1, unitPrice: 49 }] }, 'at least 50'],
    ['pm_card_visa', { currency: 'KPW' }, 'Invalid currency'],
  ] as const)('%s %j shows why it was declined', async ([paymentMethod, changes, reason]) => {
    const order = await place({ paymentMethod, ...changes });
    await expectDeclined(order);
    expect((await orderOf(order)).declineReason).toContain(reason);
  });

  test.for([
    ['succeeded', expectPaid],
    ['failed', expectDeclined],
  ] as const)('a payment that is processing waits until it has %s', async ([outcome, expectIt]) => {
    const order = await placeUntil('processing', 'pm_pending');
    expect(await statusOf(order)).toBe('pending');
    await settle(order, 'charge', outcome);
    await expectIt(order);
  });

  test.for([
    ['succeeded', expectRefunded],
    ['failed', expectVoided],
  ] as const)(
    'cancelled meanwhile, it is cancelling until it has %s',
    async ([outcome, expectIt]) => {
      const order = await placeUntil('processing', 'pm_pending');
      await cancel(order);
      const hasTried = async () =>
        (await paymentOf(order)).attempts.some(({ calls }) => calls.includes('cancel'));
      await until(hasTried, true);
      expect(await statusOf(order)).toBe('cancelling');
      await settle(order, 'charge', outcome);
      await expectIt(order);
    },
  );

  test('an order shows what the customer must do, until that is done', async () => {
    const order = await placeUntil('requires_action', 'pm_card_authenticationRequired');
    const nextAction = { type: 'use_stripe_sdk', clientSecret: intentsOf(order)[0].client_secret };
    await until(async () => (await orderOf(order)).nextAction, nextAction);
    await settle(order, 'charge', 'succeeded');
    await expectPaid(order);
    expect((await orderOf(order)).nextAction).toBeFalsy();
  });

  test('a payment that waits for the customer is voided with its order', async () => {
    const order = await placeUntil('requires_action', 'pm_card_authenticationRequired');
    await cancel(order);
    await expectVoided(order);
    expect(intentsOf(order).map(({ status }) => status)).toEqual(['canceled', 'canceled']);
  });

  test('a charge that Stripe makes after a void is refunded', async () => {
    const order = await placeUntil('needs_review', 'pm_error_no_charge');
    await cancel(order);
    await expectVoided(order);
    await settle(order, 'charge', 'succeeded');
    await expectRefunded(order);
  });

  test('a charge that Stripe makes while the payment is in review pays the order', async () => {
    const order = await placeUntil('needs_review', 'pm_error_no_charge');
    await settle(order, 'charge', 'succeeded');
    await expectPaid(order);
  });

  test('a first charge that Stripe makes after an approved second is refunded', async () => {
    const order = await place({ paymentMethod: 'pm_error_no_charge' });
    await approve(order);
    await expectPaid(order);
    await settle(order, 'charge', 'succeeded');
    await expectEnd(order, ['paid', 'succeeded'], 2, 1);
    expect((await paymentOf(order)).surplus).toEqual([
      { chargeId: intentsOf(order)[0].id, refundId: expect.stringMatching(/^re_/) },
    ]);
    expect(await metric(billing, 'effect_duplicates_total')).toBe(1);
  });

  test('a refund that fails after it succeeded is owed again, and made again', async () => {
    const order = await placeUntil('succeeded', 'pm_card_visa');
    await cancel(order);
    await expectRefunded(order);
    await settle(order, 'refund', 'failed');
    await paymentBecomes(order, 'needs_review');
    expect(await balancesOf(order)).toMatchObject([{ paid: order.total }]);
    const announced = `SELECT FROM outbox_events
      WHERE event_type = 'payment.refund_failed' AND payload::text LIKE $1`;
    expect(await sql('billing', announced, [`%${order.id}%`])).toHaveLength(1);
    await approve(order);
    await expectRefunded(order);
  });

  test('a refund that was made in the Dashboard is adopted, and its failure is heard', async () => {
    const order = await placeUntil('succeeded', 'pm_card_visa');
    const byHand = fake.account.refund(intentsOf(order)[0], {});
    await cancel(order);
    expect(await paymentBecomes(order, 'refunded')).toMatchObject({ refundId: byHand.id });
    fake.account.endRefund(byHand, 'failed');
    await approve(order);
    await expectRefunded(order);
  });

  test('a pending refund ends the cancellation only when it has succeeded', async () => {
    const order = await placeUntil('succeeded', 'pm_card_pendingRefund');
    await cancel(order);
    await until(async () => (await paymentOf(order)).attempts.at(-1).outcome, 'accepted');
    expect(await statusOf(order)).toBe('cancelling');
    await settle(order, 'refund', 'succeeded');
    await expectRefunded(order);
  });

  test('webhooks that come newest first, and twice, lead to the same end', async () => {
    const order = await placeUntil('processing', 'pm_pending');
    await settle(order, 'charge', 'succeeded', false);
    for (const _ of [1, 2])
      await fake.control.post('/control/resend-events', { reference: order.id });
    await expectPaid(order);
  });

  test('a webhook that is forged, stale or oversize is refused, and changes nothing', async () => {
    const order = await placeUntil('processing', 'pm_pending');
    await settle(order, 'charge', 'succeeded', false);
    const event = fake.events
      .list(['payment_intent.succeeded'], 0, undefined)
      .find(({ data }) => data.object.metadata.order_id === order.id)!;
    const { secret } = fake.events;
    const post = async (body, signature = sign(body, secret)) => {
      const headers = { authorization: undefined, 'stripe-signature': signature };
      return (await billing.send('POST', '/provider-webhooks/stripe', { body, headers })).status;
    };
    const stored = () => sql('billing', 'SELECT FROM provider_events WHERE id = $1', [event.id]);
    const body = JSON.stringify(event);

    expect(await post(body, '')).toBe(400);
    expect(await post(body, sign(body, 'whsec_other'))).toBe(400);
    expect(await post(`${body} `, sign(body, secret))).toBe(400);
    expect(await post(body, sign(body, secret, Date.now() - 301_000))).toBe(400);
    expect(await post(body.padEnd(1_100_000))).toBe(413);
    const reference = event.data.object.metadata.effect_reference;
    const aboutAnother = body.replace(reference, `charge:${randomUUID()}`);
    expect(await post(aboutAnother.replace(event.id, 'evt_another'))).toBe(200);
    expect(await stored()).toEqual([]);

    expect(await post(body)).toBe(200);
    expect(await stored()).toHaveLength(1);
    await expectPaid(order);
  });
});

test('orders beyond the rate limit wait their turn, and are charged once', async () => {
  await control({ rateLimitPerSecond: 25 });
  const placed = await Promise.all(
    Array.from({ length: 20 }, () => place({ paymentMethod: 'pm_card_visa' })),
  );
  for (const order of placed) await until(() => statusOf(order), 'paid');
  await control({ rateLimitPerSecond: null });
  expect(placed.flatMap(intentsOf).map(({ status }) => status)).toEqual(
    Array(20).fill('succeeded'),
  );
  expect(await metric(billing, 'effect_attempts_total{outcome="unavailable"')).toBeGreaterThan(0);
});

test('no metric holds a client secret', async () => {
  for (const service of [billing, orders])
    expect(await service.get('/metrics')).not.toContain('_secret_');
});

describe('with the sweep on, and little time for the customer', () => {
  beforeAll(() => switchOver({ PROVIDER_SWEEP_MS: '500', PAYMENT_ACTION_TIMEOUT_MS: '500' }));

  test('the sweep finds what a lost webhook would have said', { timeout: 50_000 }, async () => {
    const order = await placeUntil('processing', 'pm_pending');
    await settle(order, 'charge', 'succeeded', false);
    await expectPaid(order);
  });

  test('a payment that the customer abandons is cancelled at Stripe', async () => {
    const order = await place({ paymentMethod: 'pm_card_authenticationRequired' });
    await expectVoided(order);
    expect(intentsOf(order)[0].status).toBe('canceled');
  });

  test("a restore that loses the intents' IDs charges nothing twice", async () => {
    const backup = await dump(stack, 'billing');
    // A search shows this one alone, and Stripe has forgotten its keys.
    const expired = await placeUntil('succeeded', 'pm_card_visa');
    await fake.control.post('/control/expire-keys', { reference: expired.id });
    await control({ clockAheadMs: 3_600_000 });
    const [unsearchable, refunded, processing, approved] = await Promise.all([
      placeUntil('succeeded', 'pm_card_visa'),
      placeUntil('succeeded', 'pm_card_visa'),
      placeUntil('processing', 'pm_pending'),
      placeUntil('needs_review', 'pm_error_no_charge'),
    ]);
    await Promise.all([cancel(refunded), approve(approved)]);
    await Promise.all([expectRefunded(refunded), expectPaid(approved)]);

    const since = new Date();
    await backup.restore();
    await healedSince(since, billing);

    await paymentBecomes(processing, 'processing');
    await settle(processing, 'charge', 'succeeded');
    await Promise.all([unsearchable, expired, processing, approved].map(expectPaid));
    await expectRefunded(refunded);
  });
});

test('no log holds a client secret, or the keys', () => {
  const logs = ['billing', 'orders', 'connect'].map((name) => stack.process(name).output()).join();
  expect(logs).toContain('charge accepted');
  for (const secret of ['_secret_', fake.variables.STRIPE_SECRET_KEY, fake.events.secret])
    expect(logs.includes(secret), secret).toBe(false);
});
