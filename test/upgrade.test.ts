import { hash } from 'node:crypto';
import { beforeAll, expect, test } from 'vitest';
import { build } from '../tools/stack/build.js';
import { declineRefund, leaveInSlot } from './fixtures/version-1/unfinished.js';
import { lettersOf, placed, publish } from './support/events.js';
import { Fixture } from './support/fixture.js';
import {
  balancesOf,
  cancel,
  expectPaidOnce,
  ledgerOf,
  paymentBecomes,
  paymentOf,
  resolveReview,
  statusOf,
} from './support/orders.js';
import { settle } from './support/provider.js';
import { billing, caughtUp, healthy, orders, provider, stack, until } from './support/system.js';

// The current code opens what version 1 left behind. test/fixtures/version-1 says what that is.
const fixture = new Fixture('version-1');
const requests = fixture.lines('requests.jsonl');
const foreignOrders = fixture.lines('foreign-orders.jsonl');
const named = (lines, name) => lines.find((each) => each.name === name);
const orderNamed = (name) => named(requests, name).reply;
const refundDeclined = orderNamed('keySentTwice');

beforeAll(async () => {
  await fixture.load();
  await Promise.all([stack.up(['connect']), build(), declineRefund(refundDeclined)]);
  await leaveInSlot(orderNamed('orderInOutbox'));

  // In the order of CHANGELOG.md. No reminders: they would make up for an event that was dropped.
  await stack.start('orders', { REMINDER_AFTER_MS: '3600000' });
  await healthy(orders);
  await stack.start('provider');
  await stack.start('billing');
  await healthy();
  return () => stack.stop('orders');
});

/** How an order ends, with its payment, and the number of its charges and refunds. */
const PAID = { order: 'paid', payment: 'succeeded', charges: 1, refunds: 0 };
const DECLINED = { order: 'declined', payment: 'declined', charges: 0, refunds: 0 };
const VOIDED = { order: 'cancelled', payment: 'voided', charges: 0, refunds: 0 };
const REFUNDED = { order: 'cancelled', payment: 'refunded', charges: 1, refunds: 1 };

async function expectEnding(order, ending) {
  await until(async () => {
    const { charges, refunds } = await ledgerOf(order);
    return {
      order: await statusOf(order),
      payment: (await paymentOf(order))?.status,
      charges: charges.length,
      refunds: refunds.length,
    };
  }, ending);
  const owed = ending === PAID ? order.total : 0;
  expect(await balancesOf(order)).toMatchObject([{ invoiced: owed, paid: owed }]);
}

/** Version 1's formula is written out, since a change to it would charge open payments again. */
async function expectKeysOfVersion1(order, generation = 0) {
  const { charges, refunds } = await ledgerOf(order);
  for (const { id, kind } of [...charges, ...refunds]) {
    const key = hash('sha256', `${generation}:${kind}:${order.operationId}`);
    expect(await provider.get(`/v1/operations/${key}`)).toMatchObject({ body: { id } });
  }
}

async function expectReplay(path, { key, body, reply }) {
  expect(await orders.send('POST', path, { key, body })).toMatchObject({
    headers: { 'idempotent-replayed': 'true' },
    body: reply,
  });
}

test.for(
  Object.entries({
    pending: PAID,
    unknownUnsent: PAID,
    unknownCharged: PAID,
    voidingUnsent: VOIDED,
    voidingCharged: REFUNDED,
    refundingUnsent: REFUNDED,
    refundingSent: REFUNDED,
    orderInOutbox: PAID,
    orderInTopic: PAID,
    outcomeInOutbox: PAID,
    outcomeInTopic: PAID,
    cancellationInOutbox: REFUNDED,
    cancellationInTopic: REFUNDED,
    cancellationLostByBroker: REFUNDED,
  }),
)('open work finishes once, under the same provider keys: %s', async ([name, ending]) => {
  await expectEnding(orderNamed(name), ending);
  await expectKeysOfVersion1(orderNamed(name));
});

test('an open charge whose IDs are in capitals is found, and not made again', async () => {
  const order = named(foreignOrders, 'foreignUnknown');
  await paymentBecomes(order, 'succeeded');
  expect((await ledgerOf(order)).charges).toHaveLength(1);
  expect((await ledgerOf({ id: order.id.toLowerCase() })).charges).toEqual([]);
});

test.for(
  Object.entries({
    paid: PAID,
    approved: PAID,
    upperCaseKey: PAID,
    declined: DECLINED,
    voided: VOIDED,
    givenUp: VOIDED,
    refunded: REFUNDED,
  }),
)('finished work stays as it was: %s', async ([name, ending]) => {
  await Promise.all([caughtUp(billing), caughtUp(orders)]);
  await expectEnding(orderNamed(name), ending);
});

test('an upgrade is not taken for a restore', async () => {
  for (const service of [orders, billing])
    expect((await service.get('/ops/recoveries')).items).toEqual([]);
});

test('the dead letters are kept, and nothing that was in order is parked', async () => {
  const letters = await billing.all('/ops/dead-letters');
  expect(letters).toHaveLength(4);
  expect(letters.map(({ reason }) => reason)).toEqual(
    expect.arrayContaining(['invalid', 'conflict', 'failed']),
  );
  expect(letters.filter(({ error }) => error.includes('may be lost'))).toMatchObject([
    { reason: 'gap' },
  ]);
  // The order service has never heard of a foreign order, and parks its outcome.
  const isForeign = ({ key }) => foreignOrders.some(({ id }) => id === key.toUpperCase());
  expect((await orders.all('/ops/dead-letters')).filter((each) => !isForeign(each))).toEqual([]);
});

test('a dead letter can still be redriven', async () => {
  const order = orderNamed('handlerFailed');
  const [letter] = await lettersOf(billing, order.operationId);
  await billing.post(`/ops/dead-letters/${letter.id}/redrive`);
  await expectEnding(order, PAID);
  await expectKeysOfVersion1(order);
});

test('a payment in review waits, and can still be approved', async () => {
  const order = orderNamed('inReview');
  await resolveReview(await paymentBecomes(order, 'needs_review'), 'approve');
  await expectEnding(order, PAID);
  await expectKeysOfVersion1(order, 1);
});

test.for([
  ['approved', 'approve', '01a2e15a-03b4-74bb-bbff-d1d9c1c58ca7', 2595],
  ['givenUp', 'give_up', '01a2e15a-039b-76e8-bd0e-987727ca603d', 2574],
])("an operator's decision still shows: %s", async ([name, action, operationId, afterMs]) => {
  const order = orderNamed(name);
  const { id: paymentId, resolutions } = await paymentOf(order);
  const createdAt = new Date(Date.parse(order.createdAt) + Number(afterMs)).toISOString();
  expect(resolutions).toMatchObject([
    { paymentId, operationId, action, reason: 'The provider failed', createdAt },
  ]);
});

test('a refund that was declined is in review, and can be approved', async () => {
  const effect = await billing.get(`/ops/effects/refund:${refundDeclined.operationId}`);
  expect(effect.status).toBe('review');
  const payment = await paymentBecomes(refundDeclined, 'needs_review');
  expect((await resolveReview(payment, 'give_up')).status).toBe(409);
  await resolveReview(payment, 'approve');
  await expectEnding(refundDeclined, REFUNDED);
});

// The provider has a reference for the first only: the others were sent by version 1.
test.for(['refundingUnsent', 'refundingSent', 'refunded'])(
  'a refund that fails afterwards is owed again: %s',
  async (name) => {
    const order = orderNamed(name);
    await expectEnding(order, REFUNDED);
    await settle(order, 'refund', 'failed');
    const payment = await paymentBecomes(order, 'needs_review');
    expect(await balancesOf(order)).toMatchObject([{ invoiced: order.total, paid: order.total }]);
    await resolveReview(payment, 'approve');
    await expectEnding(order, REFUNDED);
  },
);

test('a paid order can still be cancelled', async () => {
  const order = orderNamed('paid');
  await cancel(order);
  await expectEnding(order, REFUNDED);
  await expectKeysOfVersion1(order);
});

test('every stored key replays its first reply', async () => {
  for (const { cancellation, ...request } of requests) {
    await expectReplay('/orders', request);
    if (cancellation) await expectReplay(`/orders/${request.reply.id}/cancel`, cancellation);
  }
});

test('a UUID key that was stored in capitals replays in lower case', async () => {
  const request = named(requests, 'upperCaseKey');
  await expectReplay('/orders', { ...request, key: request.key.toLowerCase() });
  await expectPaidOnce(request.reply);
});

test('a key that was sent twice in one request replays when it is sent once', async () => {
  await expectReplay('/orders', { ...named(requests, 'keySentTwice'), key: 'k' });
});

test('an event that was applied in capitals is a replay in lower case', async () => {
  const order = named(foreignOrders, 'foreignPaid');
  const lower = {
    ...order,
    id: order.id.toLowerCase(),
    operationId: order.operationId.toLowerCase(),
  };
  await publish([placed(lower)]);
  await caughtUp(billing);
  expect(await balancesOf(order)).toMatchObject([{ invoiced: order.total, paid: order.total }]);
  expect((await ledgerOf(lower)).charges).toEqual([]);
  expect(await lettersOf(billing, lower.operationId)).toEqual([]);
});
