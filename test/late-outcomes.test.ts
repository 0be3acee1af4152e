import { audit } from '@app/audit';
import { createHmac, randomUUID } from 'node:crypto';
import { describe, expect, onTestFinished, test } from 'vitest';
import { publish, record } from './support/events.js';
import {
  balancesOf,
  cancel,
  expectCleanAudit,
  expectPaidOnce,
  ledgerOf,
  paymentBecomes,
  paymentOf,
  place,
  resolveReview,
  statusOf,
} from './support/orders.js';
import { settle } from './support/provider.js';
import { apis, billing, metric, orders, provider, sql, stack, until } from './support/system.js';

const read = ({ id }) => orders.get(`/orders/${id}`);
const eventsOf = async ({ id }) =>
  (
    await sql(
      'billing',
      'SELECT event_type FROM outbox_events WHERE aggregate_id = $1 ORDER BY position',
      [id],
    )
  ).map((row) => row.event_type.replace('payment.', ''));
const balanceIs = (order, invoiced, paid) =>
  until(() => balancesOf(order), [{ currency: 'EUR', invoiced, paid }]);

async function placeUntil(paymentMethod, status) {
  const order = await place({ paymentMethod });
  await paymentBecomes(order, status);
  return order;
}

async function expectCancelled(order, status) {
  await paymentBecomes(order, status);
  await until(() => statusOf(order), 'cancelled');
  const moved = status === 'refunded' ? [{ amount: order.total }] : [];
  expect(await ledgerOf(order)).toMatchObject({ charges: moved, refunds: moved });
  await balanceIs(order, 0, 0);
  await expectCleanAudit(order.customerId, [order]);
}

/** Publishes the order's scheduled event again, without its time, as if the hour had passed. */
async function actionTimeIsUp(order) {
  const operationId = `${order.operationId}:requires_action:expired`;
  const scheduled = [expect.objectContaining({ reason: 'scheduled' })];
  await until(() => billing.all(`/ops/waiting-messages?operationId=${operationId}`), scheduled);
  await publish([record('order.action_expired', { ...order, operationId }, { orderId: order.id })]);
  await until(
    async () => (await billing.send('GET', `/ops/operations/${operationId}`)).status,
    200,
  );
}

describe.concurrent('outcomes that come late', () => {
  test('a pending charge waits without alarm, and the webhook makes it paid', async () => {
    const order = await placeUntil('pm_pending', 'processing');
    const flag = () =>
      sql('orders', 'SELECT status, at_provider FROM orders WHERE id = $1', [order.id]);
    await until(flag, [{ status: 'pending', at_provider: true }]);
    expect((await ledgerOf(order)).charges).toEqual([]);
    await settle(order, 'charge', 'succeeded');
    await expectPaidOnce(order);
    expect(await eventsOf(order)).toEqual(['processing', 'succeeded']);
  });

  test('a pending charge that fails is declined, and the order shows why', async () => {
    const order = await placeUntil('pm_pending', 'processing');
    await settle(order, 'charge', 'failed');
    const declined = { status: 'declined', declineReason: 'The bank refused' };
    await until(() => read(order), expect.objectContaining(declined));
    await balanceIs(order, 0, 0);
  });

  test('a plain decline shows its reason too', async () => {
    const order = await place({ paymentMethod: 'pm_declined' });
    await until(async () => (await read(order)).declineReason, 'The card was declined');
  });

  test('the sweep finds what a lost webhook would have said, though the key is gone', async () => {
    const order = await placeUntil('pm_pending', 'processing');
    await until(async () => (await paymentOf(order)).attempts.at(-1).calls, ['retrieve']);
    await provider.post('/control/expire-keys', { reference: order.id });
    await settle(order, 'charge', 'succeeded', false);
    await expectPaidOnce(order);
    expect(
      await metric(billing, 'provider_events_total{provider="mock",source="sweep"'),
    ).toBeGreaterThan(0);
  });

  test.for([
    ['succeeded', 'refunded'],
    ['failed', 'voided'],
  ])('a pending charge that is cancelled, and then has %s, is %s', async ([outcome, ending]) => {
    const order = await placeUntil('pm_pending', 'processing');
    await cancel(order);
    await until(async () => (await paymentOf(order)).attempts.at(-1).calls, ['retrieve', 'cancel']);
    expect([await statusOf(order), (await paymentOf(order)).status]).toEqual([
      'cancelling',
      'voiding',
    ]);
    await settle(order, 'charge', outcome);
    await expectCancelled(order, ending);
    expect(await eventsOf(order)).toEqual(['processing', ending]);
  });

  test('a charge that was pending for longer than keys last is still refunded unaided', async () => {
    const order = await placeUntil('pm_pending', 'processing');
    await cancel(order);
    await paymentBecomes(order, 'voiding');
    const ago = `now() - interval '5 days'`;
    await sql('provider', `UPDATE movements SET created_at = ${ago} WHERE reference = $1`, [
      order.id,
    ]);
    await sql(
      'billing',
      `UPDATE external_effects SET authorised_at = ${ago}, steered_at = ${ago} WHERE id = $1`,
      [`charge:${order.operationId}`],
    );
    await settle(order, 'charge', 'succeeded');
    await expectCancelled(order, 'refunded');
  });

  test('the order shows what the customer must do, and is paid once they have', async () => {
    const order = await placeUntil('pm_requires_action', 'requires_action');
    await until(async () => (await read(order)).nextAction?.type, 'authenticate');
    await provider.post((await read(order)).nextAction.path);
    await expectPaidOnce(order);
    expect((await read(order)).nextAction).toBeNull();
    await actionTimeIsUp(order);
    await expectPaidOnce(order);
  });

  test.for(['abandoned', 'cancelled'])(
    'a charge that waits for the customer is voided if %s',
    async (how) => {
      const order = await placeUntil('pm_requires_action', 'requires_action');
      await (how === 'abandoned' ? actionTimeIsUp(order) : cancel(order));
      await expectCancelled(order, 'voided');
      expect((await read(order)).nextAction).toBeNull();
      await expect(settle(order, 'charge', 'succeeded')).rejects.toThrow('409');
    },
  );

  test('a customer who paid in time keeps the order, though the webhook was lost', async () => {
    const order = await placeUntil('pm_requires_action', 'requires_action');
    await settle(order, 'charge', 'succeeded', false);
    await actionTimeIsUp(order);
    await expectPaidOnce(order);
  });

  test('a charge that lands in review is adopted', async () => {
    const order = await placeUntil('pm_error_no_charge', 'needs_review');
    await settle(order, 'charge', 'succeeded');
    await expectPaidOnce(order);
  });

  test('a charge that lands after the void is refunded', async () => {
    const order = await placeUntil('pm_error_no_charge', 'needs_review');
    await cancel(order);
    await expectCancelled(order, 'voided');
    await settle(order, 'charge', 'succeeded');
    await expectCancelled(order, 'refunded');
    expect(await eventsOf(order)).toEqual(['voided', 'refunded']);
  });

  test('a charge that lands after a second one has paid is refunded, and the payment stands', async () => {
    const order = await placeUntil('pm_error_no_charge', 'needs_review');
    await resolveReview(await paymentOf(order), 'approve');
    await expectPaidOnce(order);
    const { chargeId } = await paymentOf(order);
    const late = await settle(order, 'charge', 'succeeded');
    const surplus = [{ chargeId: late.id, refundId: expect.any(String) }];
    await until(
      () => paymentOf(order),
      expect.objectContaining({ status: 'succeeded', chargeId, surplus }),
    );
    expect((await ledgerOf(order)).refunds).toMatchObject([{ chargeId: late.id }]);
    expect(await metric(billing, 'effect_duplicates_total')).toBeGreaterThan(0);
    await expectCleanAudit(order.customerId, [order]);
    expect(await eventsOf(order)).toEqual(['succeeded']);

    await cancel(order);
    await paymentBecomes(order, 'refunded');
    expect((await ledgerOf(order)).refunds).toMatchObject([{ chargeId }, { chargeId: late.id }]);
    await expectCleanAudit(order.customerId, [order]);
  });

  test('a refund that fails afterwards is owed again, and an approval makes it again', async () => {
    const order = await placeUntil('pm_ok', 'succeeded');
    await cancel(order);
    for (const round of [1, 2]) {
      await expectCancelled(order, 'refunded');
      await settle(order, 'refund', 'failed');
      const payment = await paymentBecomes(order, 'needs_review');
      await balanceIs(order, order.total, order.total);
      expect([(await ledgerOf(order)).refunds, payment.refundId]).toEqual([[], null]);
      const customers = (id) => id === order.customerId;
      expect(await audit(apis, { customers })).toMatchObject({ ok: true, pending: 1 });
      const effect = await billing.get(`/ops/effects/refund:${order.operationId}`);
      expect([effect.status, effect.reversed.length]).toEqual(['review', round]);
      await resolveReview(payment, 'approve');
    }
    await expectCancelled(order, 'refunded');
    const again = ['refund_failed', 'refunded'];
    expect(await eventsOf(order)).toEqual(['succeeded', 'refunded', ...again, ...again]);
  });

  test('webhooks that come again, newest first, change nothing', async () => {
    const order = await placeUntil('pm_pending', 'processing');
    await settle(order, 'charge', 'succeeded');
    await expectPaidOnce(order);
    const before = await paymentOf(order);
    expect(await provider.post('/control/resend-events', { reference: order.id })).toEqual({
      delivered: 2,
    });
    expect(await storedEvents(order)).toHaveLength(2);
    expect(await paymentOf(order)).toEqual(before);
  });
});

test('an order is cancelled by itself once the customer has had their time', async () => {
  const restart = (variables) => stack.stop('orders').then(() => stack.start('orders', variables));
  onTestFinished(() => restart({}));
  await restart({ PAYMENT_ACTION_TIMEOUT_MS: '1000' });
  const order = await place({ paymentMethod: 'pm_requires_action' });
  await expectCancelled(order, 'voided');
  expect(await eventsOf(order)).toEqual(['action_required', 'voided']);
});

const storedEvents = (order) =>
  sql('billing', 'SELECT id FROM provider_events WHERE effect_id = $1', [
    `charge:${order.operationId}`,
  ]);

async function postWebhook(
  body,
  { secret = stack.environment('billing').PROVIDER_TOKEN!, ageSeconds = 0 } = {},
) {
  const seconds = Math.floor(Date.now() / 1000) - ageSeconds;
  const signature = createHmac('sha256', secret).update(`${seconds}.${body}`).digest('hex');
  const headers = {
    'content-type': 'application/json',
    'mock-signature': `t=${seconds},v1=${signature}`,
  };
  const url = `${stack.url('billing')}/provider-webhooks/mock`;
  return (await fetch(url, { method: 'POST', headers, body })).status;
}

test('a webhook counts only if it is signed and fresh, and even then is only a hint', async () => {
  const order = await placeUntil('pm_pending', 'processing');
  await until(async () => (await storedEvents(order)).length, 1);
  const [charge] = (await provider.get(`/v1/events?reference=${order.id}`)).items;
  const claim = (changes = {}) =>
    JSON.stringify(
      { id: randomUUID(), data: { ...charge.data, status: 'succeeded', ...changes } },
      null,
      1,
    );

  expect(await postWebhook(claim(), { secret: 'another' })).toBe(400);
  expect(await postWebhook(claim(), { ageSeconds: 301 })).toBe(400);
  expect(await postWebhook('')).toBe(400);
  expect(await postWebhook(claim({ padding: 'x'.repeat(300_000) }))).toBe(413);
  for (const tag of ['charge:unknown', 'other', 'charge:\0', null])
    expect(await postWebhook(claim({ tag }))).toBe(200);
  expect(await storedEvents(order)).toHaveLength(1);

  const asked = async () => (await paymentOf(order)).attempts.length;
  await until(asked, 2);
  expect(await postWebhook(claim())).toBe(200);
  await until(asked, 3);
  expect((await paymentOf(order)).status).toBe('processing');
  await settle(order, 'charge', 'failed');
  await paymentBecomes(order, 'declined');
});
