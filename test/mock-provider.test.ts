import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { ledgerOf } from './support/orders.js';
import { control, provider, stack, until } from './support/system.js';

function purchase(paymentMethod = 'pm_ok') {
  const id = randomUUID();
  const body = { amount: 100, currency: 'eur', paymentMethod, reference: id };
  const charge = (key, changes = {}) =>
    provider.send('POST', '/v1/charges', { key, body: { ...body, ...changes } });
  return {
    id,
    key: randomUUID(),
    charge,
    charges: async () => (await ledgerOf({ id })).charges.length,
  };
}

test('it replays a key, even after a crash, and refuses another request under it', async () => {
  const { key, charge, charges } = purchase();
  const first = await charge(key);
  await stack.kill('provider');
  await stack.start('provider');
  expect(await charge(key)).toMatchObject({
    status: 201,
    body: first.body,
    headers: { 'idempotent-replayed': 'true' },
  });
  expect((await charge(key, { amount: 1 })).status).toBe(422);
  expect(await provider.get(`/v1/operations/${key}`)).toEqual({
    closed: false,
    status: 201,
    body: first.body,
  });
  expect(await charges()).toBe(1);
});

test('it charges and refunds a careless client twice: under a new key, or an expired one', async () => {
  const { id, key, charge, charges } = purchase();
  const { body } = await charge(key);
  await charge(randomUUID());
  await provider.post('/control/expire-keys', { reference: id });
  expect((await provider.send('GET', `/v1/operations/${key}`)).status).toBe(404);
  await charge(key);
  await control({ keyRetentionMs: 0 });
  await charge(key);
  expect(await charges()).toBe(4);
  for (const each of [randomUUID(), randomUUID()])
    await provider.post('/v1/refunds', { chargeId: body.id, reference: id }, each);
  expect((await ledgerOf({ id })).refunds).toHaveLength(2);
});

test('a key in flight is not found, and can be neither used nor closed', async () => {
  await control({ latencyMs: 1000, lookupLagMs: 60_000 });
  const { id, key, charge } = purchase();
  const both = [charge(key), charge(key)];
  expect((await Promise.race(both)).status).toBe(409);
  expect((await provider.send('GET', `/v1/operations/${key}`)).status).toBe(404);
  expect((await provider.send('POST', `/v1/operations/${key}/close`)).status).toBe(409);
  await Promise.all(both);
  expect(await provider.post(`/v1/operations/${key}/close`)).toMatchObject({
    closed: false,
    status: 201,
  });

  const found = async () => (await provider.get(`/v1/charges?reference=${id}`)).items.length;
  expect(await found()).toBe(0);
  await control({ lookupLagMs: 10 });
  await until(found, 1);
});

test('a closed key bars a late request', async () => {
  const { key, charge, charges } = purchase();
  expect(await provider.post(`/v1/operations/${key}/close`)).toMatchObject({ closed: true });
  expect([(await charge(key)).status, await charges()]).toEqual([410, 0]);
});

test('pm_always_bad_gateway fails every call about its reference, until it is repaired', async () => {
  const { id, key, charge, charges } = purchase('pm_always_bad_gateway');
  const replies = [
    await charge(key),
    await charge(randomUUID()),
    await provider.send('GET', `/v1/operations/${key}`),
    await provider.send('POST', `/v1/operations/${key}/close`),
    await provider.send('GET', `/v1/charges?reference=${id}`),
  ];
  expect([...replies.map(({ status }) => status), await charges()]).toEqual([
    502, 502, 502, 502, 502, 0,
  ]);
  await provider.post('/control/repair-gateway');
  expect([(await charge(key)).status, await charges()]).toEqual([201, 1]);
});

test.for([
  ['pm_error_after_charge', 1],
  ['pm_error_no_charge', 0],
] as const)('%s replays its 500 for ever', async ([method, moved]) => {
  const { key, charge, charges } = purchase(method);
  expect([(await charge(key)).status, (await charge(key)).status, await charges()]).toEqual([
    500,
    500,
    moved,
  ]);
});
