import { keyOf } from '@app/effects';
import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { foreignOrder, placed, publish } from './support/events.js';
import {
  balancesOf,
  cancel,
  expectChargedOnce,
  expectPaidOnce,
  ledgerOf,
  paymentBecomes,
  paymentOf,
  place,
  resolveReview,
  statusOf,
} from './support/orders.js';
import { chargeByHand, relayToProvider } from './support/provider.js';
import {
  billing,
  control,
  healthy,
  provider,
  stack,
  startReplica,
  until,
} from './support/system.js';

async function inReview() {
  const order = await place({ paymentMethod: 'pm_error_no_charge' });
  return { order, payment: await paymentBecomes(order, 'needs_review') };
}

test.concurrent(
  'an approval is recorded once, and charges under a new key after proof',
  async () => {
    const [{ order, payment }, key] = [await inReview(), randomUUID()];
    const [first, again] = await Promise.all([
      resolveReview(payment, 'approve', key),
      resolveReview(payment, 'approve', key),
    ]);
    expect([first.status, again.body]).toEqual([202, first.body]);
    await expectPaidOnce(order);
    const { attempts, resolutions } = await paymentOf(order);
    expect(attempts.slice(-3).map(({ calls, outcome }) => [calls.at(-1), outcome])).toEqual([
      ['close', 'sealed'],
      ['search', 'undone'],
      ['send', 'succeeded'],
    ]);
    expect(attempts.at(-1).key).not.toBe(attempts[0].key);
    expect(resolutions).toMatchObject([{ action: 'approve', reason: 'A test' }]);
    expect((await resolveReview(payment, 'approve')).status).toBe(409);
  },
);

test.concurrent('giving up voids the payment and cancels the order', async () => {
  const { order, payment } = await inReview();
  await resolveReview(payment, 'give_up');
  await until(() => statusOf(order), 'cancelled');
  await paymentBecomes(order, 'voided');
  expect((await ledgerOf(order)).charges).toEqual([]);
  expect(await balancesOf(order)).toEqual([{ currency: 'EUR', invoiced: 0, paid: 0 }]);
});

test.concurrent('looking again adopts a charge that has turned up, in bulk too', async () => {
  const [found, missing] = await Promise.all([inReview(), inReview()]);
  await chargeByHand(found.order);
  const paymentIds = [found.payment.id, missing.payment.id, randomUUID()];
  const reply = await billing.post(
    '/ops/payments/resolve',
    { action: 'lookup', reason: 'A test', paymentIds },
    randomUUID(),
  );
  expect([reply.resolved.length, reply.refused.length]).toEqual([2, 1]);
  await expectPaidOnce(found.order);
  await paymentBecomes(missing.order, 'needs_review');
  expect((await ledgerOf(missing.order)).charges).toEqual([]);
});

const decide = (payment, decision) =>
  billing.send('POST', `/ops/payments/${payment.id}/resolve`, {
    key: randomUUID(),
    body: { reason: 'A test', ...decision },
  });

/** Decides, and waits until the payment is back in review. */
async function returnsToReview(order, action, outcome = 'review') {
  const before = await paymentOf(order);
  expect((await resolveReview(before, action)).status).toBe(202);
  await until(async () => {
    const { status, attempts } = await paymentOf(order);
    return [status, attempts.length > before.attempts.length, attempts.at(-1).outcome];
  }, ['needs_review', true, outcome]);
}

async function chargedTwice() {
  const { order, payment } = await inReview();
  const charges = [await chargeByHand(order), await chargeByHand(order)];
  await returnsToReview(order, 'approve');
  return { order, payment, charges };
}

test.concurrent('a lookup only asks, though the key is unused and inside its window', async () => {
  const { order } = await inReview();
  await provider.post('/control/expire-keys', { reference: order.id });
  await returnsToReview(order, 'lookup');
  expect((await ledgerOf(order)).charges).toEqual([]);
});

test.concurrent(
  'of two charges, the one marked as paid is kept, and a cancellation refunds it',
  async () => {
    const { order, payment, charges } = await chargedTwice();
    const [kept, surplus] = charges;
    await provider.post('/v1/refunds', { chargeId: surplus.id, reference: order.id }, randomUUID());
    expect((await decide(payment, { action: 'mark_paid' })).status).toBe(400);
    expect((await decide(payment, { action: 'mark_paid', chargeId: kept.id })).status).toBe(202);
    await until(() => statusOf(order), 'paid');
    expect(await balancesOf(order)).toEqual([{ currency: 'EUR', invoiced: 2500, paid: 2500 }]);
    expect(await paymentOf(order)).toMatchObject({
      chargeId: kept.id,
      resolutions: [{}, { action: 'mark_paid', chargeId: kept.id }],
    });

    await cancel(order);
    await paymentBecomes(order, 'refunded');
    expect((await ledgerOf(order)).refunds).toMatchObject([
      { chargeId: kept.id },
      { chargeId: surplus.id },
    ]);
  },
);

test.concurrent(
  'a cancelled order with two charges cannot be marked as paid, only as refunded',
  async () => {
    const { order, payment, charges } = await chargedTwice();
    await returnsToReview(order, 'give_up');
    expect((await decide(payment, { action: 'mark_paid', chargeId: charges[0].id })).status).toBe(
      409,
    );
    await decide(payment, { action: 'mark_refunded' });
    await until(() => statusOf(order), 'cancelled');
    expect((await paymentOf(order)).status).toBe('refunded');
    expect(await balancesOf(order)).toEqual([{ currency: 'EUR', invoiced: 0, paid: 0 }]);
  },
);

test.concurrent(
  'a void closes the key of an approval that the database has forgotten',
  async () => {
    const { order, payment } = await inReview();
    await resolveReview(payment, 'give_up');
    await paymentBecomes(order, 'voided');
    const key = keyOf({ id: `charge:${order.operationId}`, generation: 1 });
    await expect(chargeByHand(order, key)).rejects.toThrow('410');
  },
);

test('a refund that is declined for good ends when it is marked as refunded by hand', async () => {
  const order = await place();
  await expectPaidOnce(order);
  await control({ faultRates: { declined: 1 }, lookupLagMs: 0 });
  await cancel(order);
  const payment = await paymentBecomes(order, 'needs_review');
  await returnsToReview(order, 'approve', 'declined');
  expect((await paymentOf(order)).attempts.at(-1).generation).toBe(1);
  expect((await decide(payment, { action: 'mark_paid', chargeId: payment.chargeId })).status).toBe(
    409,
  );
  await decide(payment, { action: 'mark_refunded' });
  await until(() => statusOf(order), 'cancelled');
  expect(await paymentOf(order)).toMatchObject({ status: 'refunded', refundId: null });
  expect(await balancesOf(order)).toEqual([{ currency: 'EUR', invoiced: 0, paid: 0 }]);
});

test('an approval while a frozen worker still holds the old key makes one charge', async () => {
  const order = foreignOrder();
  let deliverLate;
  const PROVIDER_URL = await relayToProvider((body, forward) =>
    body.includes(order.id) ? new Promise(() => (deliverLate = forward)) : forward(),
  );
  await stack.stop('billing');
  await healthy(await startReplica('billing', { PROVIDER_URL }));

  order.createdAt = new Date(Date.now() - 3_600_000).toISOString();
  await publish([placed(order)]);
  await until(() => deliverLate, expect.any(Function));
  await stack.pause('billing-2');
  // By the time another worker has the payment, its window has closed.
  await control({ keyRetentionMs: 3_000_000 });
  await stack.start('billing');
  await resolveReview(await paymentBecomes(order, 'needs_review'), 'approve');
  await expectChargedOnce(order);

  expect((await deliverLate()).status).toBe(410);
  await stack.resume('billing-2');
  await stack.stop('billing-2');
  await expectChargedOnce(order);
});
