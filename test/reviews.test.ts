import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { foreignOrder, placed, publish } from './support/events.js';
import {
  balancesOf,
  expectChargedOnce,
  expectPaidOnce,
  ledgerOf,
  paymentBecomes,
  paymentOf,
  place,
  resolveReview,
  statusOf,
} from './support/orders.js';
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
  await provider.post(
    '/v1/charges',
    { amount: 2500, currency: 'EUR', paymentMethod: 'pm_ok', reference: found.order.id },
    randomUUID(),
  );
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

test('an approval while a frozen worker still holds the old key makes one charge', async () => {
  const order = foreignOrder();
  // Stands between the worker and the provider, and holds back the order's charge.
  let deliverLate;
  const network = createServer((request, response) => {
    void buffer(request).then(async (body) => {
      const forward = () =>
        provider.send(request.method, request.url, {
          body: body.length > 0 ? body : undefined,
          key: request.headers['idempotency-key'],
        });
      if (body.includes(order.id)) return void (deliverLate = forward);
      const reply = await forward();
      response.writeHead(reply.status).end(JSON.stringify(reply.body));
    });
  }).listen(0, '127.0.0.1');
  onTestFinished(() => network.close().closeAllConnections());
  await once(network, 'listening');
  await stack.stop('billing');
  await healthy(
    await startReplica('billing', {
      PROVIDER_URL: `http://127.0.0.1:${(network.address() as any).port}`,
    }),
  );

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
