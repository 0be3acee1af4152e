import { audit } from '@app/audit';
import { randomUUID } from 'node:crypto';
import { expect } from 'vitest';
import { apis, billing, orders, provider, unique, until } from './system.js';

/** An order of 2500, for a new customer. */
export const orderBody = (changes = {}) => ({
  customerId: unique('cus'),
  currency: 'EUR',
  paymentMethod: 'pm_ok',
  items: [{ sku: 'book', quantity: 2, unitPrice: 1250 }],
  ...changes,
});

export const place = (changes = {}) => orders.post('/orders', orderBody(changes), randomUUID());

export const placeMany = (count, changes = {}) =>
  Promise.all(Array.from({ length: count }, () => place(changes)));

export const cancel = (order) => orders.post(`/orders/${order.id}/cancel`, undefined, randomUUID());

export const statusOf = async (order) => (await orders.get(`/orders/${order.id}`)).status;

export const ledgerOf = (order) => provider.get(`/control/ledger?reference=${order.id}`);

export const balancesOf = async ({ customerId }) =>
  (await billing.get(`/customers/${encodeURIComponent(customerId)}/balance`)).balances;

export async function paymentOf(order) {
  const [payment] = (await billing.get(`/payments?orderId=${order.id}`)).items;
  return payment && billing.get(`/payments/${payment.id}`);
}

export async function paymentBecomes(order, status) {
  await until(async () => (await paymentOf(order))?.status, status);
  return paymentOf(order);
}

export const resolveReview = (payment, action, key = randomUUID()) =>
  billing.send('POST', `/ops/payments/${payment.id}/resolve`, {
    key,
    body: { action, reason: 'A test' },
  });

/** The provider charged it once, and its customer's balance says the same. */
export async function expectChargedOnce(order) {
  const { total, currency } = order;
  await paymentBecomes(order, 'succeeded');
  expect(await ledgerOf(order)).toMatchObject({
    charges: [{ amount: total, currency }],
    refunds: [],
  });
  expect(await balancesOf(order)).toEqual([{ currency, invoiced: total, paid: total }]);
}

export async function expectPaidOnce(...some) {
  for (const order of some) {
    await until(() => statusOf(order), 'paid');
    await expectChargedOnce(order);
  }
}

/** Waits until all of a customer's orders have ended, then audits them. */
export async function expectCleanAudit(customerId, accepted) {
  const open = async (status) =>
    (await orders.get(`/orders?customerId=${customerId}&status=${status}`)).items.length;
  await until(async () => (await open('pending')) + (await open('cancelling')), 0);
  // After a failover, an order can have its outcome from Kafka before billing has found it again.
  const options = { customers: (id) => id === customerId, accepted: accepted.map(({ id }) => id) };
  await until(
    () => audit(apis, options),
    expect.objectContaining({ ok: true, orders: accepted.length, pending: 0, examples: [] }),
  );
}
