import { expect, test, vi } from 'vitest';
import { chargeCall, refundCall, startFake } from '../../../../../test/support/stripe.js';

async function paid(paymentMethod = 'pm_card_visa') {
  const started = await startFake();
  const charge = chargeCall({ paymentMethod });
  const { id } = (await started.stripe.send(charge)).receipt;
  return { ...started, charge, id, refund: refundCall(charge, id) };
}

test('a refunded charge is undone in every answer', async () => {
  const { stripe, charge, id, refund } = await paid();
  await stripe.send(refund);
  const receipt = { id, undone: true };
  for (const ask of ['send', 'lookup', 'close', 'retrieve', 'cancel'])
    expect(await stripe[ask](charge, id)).toMatchObject({ receipt });
  expect(await stripe.search(charge)).toMatchObject([receipt]);
});

test('a refund is looked up by its own key, even once Stripe has forgotten that', async () => {
  const { stripe, fake, charge, id, refund } = await paid();
  expect(await stripe.lookup(refund)).toBeUndefined();
  const refunded = await stripe.send(refund);
  expect(refunded.receipt).toMatchObject({ matches: true, reference: refund.reference });
  fake.keys.expire(charge.request.orderId);
  for (const ask of ['send', 'lookup', 'close'])
    expect(await stripe[ask](refund)).toEqual(refunded);
  expect(await stripe.lookup(refundCall(charge, id))).toBeUndefined();
});

test('a pending refund is accepted until it ends', async () => {
  const { stripe, settle, refund } = await paid('pm_card_pendingRefund');
  const { id } = await stripe.send(refund);
  expect(await stripe.cancel(refund, id)).toEqual({ kind: 'accepted', id });
  expect(await stripe.search(refund)).toMatchObject([{ id, pending: true }]);
  await settle(refund, 'succeeded');
  expect(await stripe.retrieve(refund, id)).toMatchObject({ kind: 'succeeded' });
});

test('a refund that fails after it succeeded is declined, whatever its key has stored', async () => {
  const { stripe, refund } = await paid('pm_card_refundFail');
  const { id } = (await stripe.send(refund)).receipt;
  const declined = { kind: 'declined', detail: 'The refund failed: expired_or_canceled_card' };
  await vi.waitFor(async () => expect(await stripe.retrieve(refund, id)).toEqual(declined), 4000);
  expect(await stripe.send(refund)).toEqual(declined);
  expect(await stripe.search(refund)).toEqual([]);
});

test('a second refund of a charge is no failure, and leaves the first to be found', async () => {
  const { stripe, ledger, charge, id, refund } = await paid();
  const { receipt } = await stripe.send(refund);
  const second = refundCall(charge, id);
  expect(await stripe.send(second)).toMatchObject({ kind: 'spent', unused: true });
  expect(await stripe.search(second)).toEqual([receipt]);
  expect((await ledger()).refunds).toHaveLength(1);
});

test.for([
  ['errorAfterCharge', { kind: 'succeeded' }],
  ['errorNoCharge', { kind: 'spent', unused: true }],
] as const)('a stored 500 ends as what the list of refunds shows: %s', async ([fault, answer]) => {
  const { stripe, plan, refund } = await paid();
  plan(/refunds$/, fault);
  await expect(stripe.send(refund)).rejects.toThrow('500');
  expect(await stripe.send(refund)).toMatchObject(answer);
});

test('the refund of a charge that Stripe did not make is declined with the reason', async () => {
  const { stripe } = await startFake();
  const refund = refundCall(chargeCall(), 'a-charge-of-the-mock');
  expect(await stripe.lookup(refund)).toBeUndefined();
  const detail = expect.stringContaining('No such payment_intent');
  expect(await stripe.send(refund)).toEqual({ kind: 'declined', detail });
});
