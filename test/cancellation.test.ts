import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { resolveReviews } from '../tools/chaos/operator.js';
import { seeded } from '../tools/chaos/random.js';
import { placed, publish, record, retriesRunOut } from './support/events.js';
import {
  balancesOf,
  cancel,
  expectCleanAudit,
  expectPaidOnce,
  ledgerOf,
  orderBody,
  paymentBecomes,
  paymentOf,
  place,
  resolveReview,
  statusOf,
} from './support/orders.js';
import { chargeByHand } from './support/provider.js';
import {
  billing,
  caughtUp,
  control,
  orders,
  provider,
  sql,
  unique,
  until,
} from './support/system.js';

async function expectCancelled(order, status) {
  await until(() => statusOf(order), 'cancelled');
  expect((await paymentOf(order)).status).toBe(status);
  const moved = status === 'refunded' ? [{ amount: order.total }] : [];
  expect(await ledgerOf(order)).toMatchObject({ charges: moved, refunds: moved });
  expect(await balancesOf(order)).toEqual([{ currency: 'EUR', invoiced: 0, paid: 0 }]);
}

test.concurrent(
  'a paid order that is cancelled twice, under different keys, is refunded once',
  async () => {
    const order = await place();
    await expectPaidOnce(order);
    expect(await Promise.all([cancel(order), cancel(order)])).toMatchObject([
      { id: order.id },
      { id: order.id },
    ]);
    await expectCancelled(order, 'refunded');
    expect((await cancel(order)).status).toBe('cancelled');
  },
);

test.concurrent(
  'a charge whose outcome is unknown is resolved first, and then refunded',
  async () => {
    const order = await place({ paymentMethod: 'pm_slow' });
    await paymentBecomes(order, 'unknown');
    await cancel(order);
    await expectCancelled(order, 'refunded');
  },
);

test.concurrent('a payment in review is voided', async () => {
  const order = await place({ paymentMethod: 'pm_error_no_charge' });
  await paymentBecomes(order, 'needs_review');
  await cancel(order);
  await expectCancelled(order, 'voided');
});

/** Publishes an order's cancellation as a new operation. */
function cancelAgain(order) {
  const { id: orderId, customerId, total: amount, currency, paymentMethod } = order;
  const operation = { id: orderId, operationId: randomUUID(), createdAt: new Date().toISOString() };
  return publish([
    record('order.cancelled', operation, {
      orderId,
      customerId,
      amount,
      currency,
      paymentMethod,
      chargeOperationId: order.operationId,
      chargeOperationTime: order.createdAt,
    }),
  ]);
}

test.concurrent(
  "a stray charge's refund does not count as the refund of the order's own charge",
  async () => {
    const order = await place();
    await expectPaidOnce(order);
    const stray = await chargeByHand(order);
    await provider.post('/v1/refunds', { chargeId: stray.id, reference: order.id }, randomUUID());
    await until(
      async () => (await provider.get(`/v1/refunds?reference=${order.id}`)).items.length,
      1,
    );
    await cancel(order);
    const { chargeId } = await paymentBecomes(order, 'refunded');
    expect((await ledgerOf(order)).refunds).toMatchObject([{ chargeId }, { chargeId: stray.id }]);
  },
);

test.concurrent(
  'a voided payment that is cancelled again stays voided, or is refunded if a charge has turned up',
  async () => {
    const order = await place({ paymentMethod: 'pm_error_no_charge' });
    await paymentBecomes(order, 'needs_review');
    await cancel(order);
    await expectCancelled(order, 'voided');
    const proofs = async () =>
      (await paymentOf(order)).attempts.filter(({ outcome }) => outcome === 'undone').length;
    const before = await proofs();
    await cancelAgain(order);
    await until(proofs, before + 1);
    await expectCancelled(order, 'voided');
    expect((await billing.get(`/ops/outbox?aggregateId=${order.id}`)).items).toHaveLength(1);

    await chargeByHand(order);
    await cancelAgain(order);
    await paymentBecomes(order, 'refunded');
    await expectCancelled(order, 'refunded');
  },
);

test.concurrent(
  'a charge that is announced for a cancelled order goes back, though nobody asks',
  async () => {
    const order = await place({ paymentMethod: 'pm_error_no_charge' });
    await resolveReview(await paymentBecomes(order, 'needs_review'), 'give_up');
    await expectCancelled(order, 'voided');
    await chargeByHand(order);
    const payload = {
      orderId: order.id,
      customerId: order.customerId,
      amount: 2500,
      currency: 'EUR',
    };
    const operationId = `${order.operationId}:succeeded`;
    await publish(
      [record('payment.succeeded', { ...order, operationId }, payload)],
      'payments.events',
    );
    await paymentBecomes(order, 'refunded');
    await expectCancelled(order, 'refunded');
  },
);

test.concurrent('cancellations that keep coming do not restart the wait for proof', async () => {
  const order = await place({ paymentMethod: 'pm_error_no_charge' });
  await paymentBecomes(order, 'needs_review');
  await until(async () => (await cancel(order)).status, 'cancelled');
  await expectCancelled(order, 'voided');
});

test.concurrent(
  'a declined order cannot be cancelled, and the refusal uses up no key',
  async () => {
    const [declined, other, key] = [
      await place({ paymentMethod: 'pm_declined' }),
      await place(),
      randomUUID(),
    ];
    await until(() => statusOf(declined), 'declined');
    const send = ({ id }) => orders.send('POST', `/orders/${id}/cancel`, { key });
    expect((await send(declined)).status).toBe(409);
    expect((await send(other)).status).toBe(202);
    expect((await send(declined)).status).toBe(422);
  },
);

test('a cancellation that overtakes its parked order is not undone by the redrive', async () => {
  const customerId = unique('cus');
  const mend = () => sql('billing', 'ALTER TABLE payments DROP CONSTRAINT IF EXISTS bug');
  onTestFinished(mend);
  await sql(
    'billing',
    `ALTER TABLE payments ADD CONSTRAINT bug CHECK (customer_id <> '${customerId}') NOT VALID`,
  );
  const order = await place({ customerId });
  const letter = await retriesRunOut(order.operationId);
  await mend();
  await cancel(order);
  await expectCancelled(order, 'voided');
  expect((await billing.post(`/ops/dead-letters/${letter.id}/redrive`)).status).toBe('redriven');
  await publish([placed(order)]);
  await caughtUp(billing);
  await expectCancelled(order, 'voided');

  // Nor by an outcome that comes late.
  const payload = { orderId: order.id, customerId, amount: 2500, currency: 'EUR' };
  await publish(
    [record('payment.succeeded', { ...order, operationId: randomUUID() }, payload)],
    'payments.events',
  );
  await caughtUp(orders);
  expect(await statusOf(order)).toBe('cancelled');
});

test('a refund that the provider fails waits in review, where it cannot be given up', async () => {
  const order = await place();
  await expectPaidOnce(order);
  await control({ faultRates: { errorNoCharge: 1 }, lookupLagMs: 100 });
  await cancel(order);
  const payment = await paymentBecomes(order, 'needs_review');
  await control({ faultRates: {} });
  expect((await resolveReview(payment, 'give_up')).status).toBe(409);
  await resolveReview(payment, 'approve');
  await expectCancelled(order, 'refunded');
});

test('a lookup lag that grows while billing waits it out does not void a charge', async () => {
  await control({ lookupLagMs: 2000 });
  const order = await place({ paymentMethod: 'pm_error_after_charge' });
  const effect = 'SELECT sealed, goal FROM external_effects WHERE id = $1';
  const read = () => sql('billing', effect, [`charge:${order.operationId}`]);
  await until(read, [{ sealed: true, goal: 'perform' }]);
  await cancel(order);
  await until(read, [{ sealed: true, goal: 'abort' }]);
  await control({ lookupLagMs: 5000 });
  await expectCancelled(order, 'refunded');
});

/** On a busy machine this burst may be shed, and a client then tries again under its key. */
async function postUntilAccepted(path, body?) {
  for (const key = randomUUID(); ; await sleep(500)) {
    const reply = await orders.send('POST', path, { key, body });
    if (reply.status !== 503) return reply.body;
  }
}

test('1,000 orders cancelled at random moments under provider faults leave nobody out of pocket', async () => {
  const rate = 0.03;
  await control({
    latencyMs: 100,
    faultRates: {
      requestLost: rate,
      replyLost: rate,
      badGateway: rate,
      errorAfterCharge: rate,
      errorNoCharge: rate,
    },
  });
  const [customerId, random] = [unique('cus'), seeded(5)];
  const accepted = await Promise.all(
    Array.from({ length: 1000 }, async (_, index) => {
      const [start, wait] = [index * 5, random() ** 3 * 2000];
      await sleep(start);
      const order = await postUntilAccepted('/orders', orderBody({ customerId }));
      await sleep(wait);
      return postUntilAccepted(`/orders/${order.id}/cancel`);
    }),
  );
  await until(
    async () => {
      await resolveReviews(billing, (payment) => payment.customerId === customerId);
      return (await orders.get(`/orders?customerId=${customerId}&status=cancelling`)).items.length;
    },
    0,
    120_000,
  );
  await expectCleanAudit(customerId, accepted);
  expect(await balancesOf({ customerId })).toEqual([{ currency: 'EUR', invoiced: 0, paid: 0 }]);
  const endings = await sql(
    'billing',
    'SELECT DISTINCT status FROM payments WHERE customer_id = $1 ORDER BY 1',
    [customerId],
  );
  expect(endings).toEqual([{ status: 'refunded' }, { status: 'voided' }]);
});
