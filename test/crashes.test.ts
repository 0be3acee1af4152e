import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import {
  expectCleanAudit,
  expectPaidOnce,
  orderBody,
  paymentBecomes,
  paymentOf,
  place,
} from './support/orders.js';
import {
  billing,
  caughtUp,
  control,
  healthy,
  orders,
  sql,
  stack,
  startReplica,
  unique,
  until,
  withAdmin,
} from './support/system.js';

const crashes = (name) => stack.process(name).output().split('Crashing on purpose').length - 1;

test.for([
  ['before the order commits', 'before-commit', undefined],
  ['after the order commits, before the reply', 'before-reply', 'true'],
])('SIGKILL %s: the retry makes one order and one charge', async ([, point, replayed]) => {
  const [body, key] = [orderBody(), randomUUID()];
  await orders.post('/ops/crash-points', { point, match: body.customerId });
  await expect(orders.send('POST', '/orders', { body, key })).rejects.toThrow();
  const stored = () =>
    orders.get(`/orders?customerId=${body.customerId}`).then(({ items }) => items.length);
  await until(stored, replayed ? 1 : 0);

  const retry = await orders.send('POST', '/orders', { body, key });
  expect([retry.status, retry.headers['idempotent-replayed'], await stored()]).toEqual([
    201,
    replayed,
    1,
  ]);
  await expectPaidOnce(retry.body);
});

test.for([
  ['inside the inbox transaction', 'before-commit'],
  ['after the inbox commits, before the offset does', 'before-offset-commit'],
  ['before the provider is called', 'before-provider-call'],
  ['after the charge, before it is recorded', 'after-provider-call'],
])('SIGKILL %s: billing recovers unaided, with one charge', async ([, point]) => {
  const [customerId, before] = [unique('cus'), crashes('billing')];
  await billing.post('/ops/crash-points', { point, match: customerId });
  const order = await place({ customerId });
  await until(() => crashes('billing'), before + 1);
  await caughtUp(billing);
  await expectPaidOnce(order);
});

test('SIGTERM under load: each service drains, leaves its group and exits with 0', async () => {
  await healthy();
  await control({ latencyMs: 300 });
  const [customerId, accepted] = [unique('cus'), [] as any[]];
  let placing = true;
  const clients = Array.from({ length: 8 }, async () => {
    while (placing) {
      const key = randomUUID();
      await until(
        () =>
          orders
            .post('/orders', orderBody({ customerId }), key)
            .then((order) => accepted.push(order) > 0),
        true,
      );
    }
  });
  await until(
    async () => (await orders.get(`/orders?customerId=${customerId}&status=paid`)).items.length > 0,
    true,
  );
  await Promise.all(['orders', 'billing'].map((name) => stack.stop(name)));
  placing = false;

  for (const name of ['orders', 'billing'])
    expect(stack.process(name).output()).toMatch(/stopped with status 0\n$/);
  const { groups } = await withAdmin((admin) => admin.describeGroups(['orders', 'billing']));
  expect(groups.map(({ members }) => members)).toEqual([[], []]);
  const leased = `SELECT FROM external_effects WHERE status = 'pending' AND version > 0 AND request->>'customerId' = $1`;
  expect(await sql('billing', leased, [customerId])).toEqual([]);

  await Promise.all(['orders', 'billing'].map((name) => stack.start(name)));
  await Promise.all(clients);
  await control({ latencyMs: 0 });
  await expectCleanAudit(customerId, accepted);
});

test('a replica that is frozen past its lease and its membership overwrites nothing', async () => {
  await control({ latencyMs: 2000 });
  const order = await place();
  await paymentBecomes(order, 'pending');
  const lease = 'SELECT version FROM external_effects WHERE operation_id = $1';
  await until(() => sql('billing', lease, [order.operationId]), [{ version: 1 }]);
  await stack.pause('billing');

  await startReplica('billing');
  await until(async () => (await orders.get(`/orders/${order.id}`)).status, 'paid');
  const settled = await sql('billing', lease, [order.operationId]);
  await stack.resume('billing');
  await healthy();
  await until(
    () =>
      stack
        .process('billing')
        .output()
        .split('\n')
        .some((line) => line.includes(order.operationId) && line.includes('"charge ')),
    true,
  );

  await expectPaidOnce(await place(), order);
  expect(await sql('billing', lease, [order.operationId])).toEqual(settled);
  expect((await paymentOf(order)).attempts).toHaveLength(1);
  expect((await billing.get(`/ops/outbox?aggregateId=${order.id}`)).items).toHaveLength(1);
});
