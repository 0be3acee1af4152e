import { execa } from 'execa';
import { randomUUID } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { readTopic } from '../../../test/support/events.js';
import { expectPaidOnce, place } from '../../../test/support/orders.js';
import {
  billing,
  provider,
  sql,
  stack,
  startReplica,
  until,
} from '../../../test/support/system.js';
import { apiOf } from '../../../tools/stack/clients.js';

const demo: any = apiOf(stack, 'demo');

test('a trace gives the five states, as Kafka, billing and the provider hold them', async () => {
  const order = await place({ paymentMethod: 'pm_reply_lost' });
  await expectPaidOnce(order);
  const read = () => demo.get(`/trace/${order.id.toUpperCase()}`);
  await until(async () => (await read()).progress.map(({ passed }) => passed), [true, true]);

  const record = (await readTopic('orders.events')).find(({ key }) => String(key) === order.id);
  const [eventId, { partition }] = [String(record.headers.ce_id), record];
  const { fingerprint } = await billing.get(`/ops/operations/${order.operationId}`);
  const trace = await read();
  expect(trace).toMatchObject({
    intent: { order: { id: order.id }, outbox: [{ eventId, eventType: 'order.placed' }] },
    publications: [
      { topic: 'orders.events', partition, offset: Number(record.offset), eventId },
      { topic: 'payments.events', type: 'payment.succeeded' },
    ],
    progress: [{ group: 'billing', partition }, { group: 'orders' }],
    sink: {
      inbox: { fingerprint },
      payment: { attempts: [{ outcome: 'unknown' }, { outcome: 'succeeded' }] },
      charges: [{ amount: 2500 }],
    },
    caller: { status: 'paid' },
  });
  expect(trace.unavailable).toEqual({});
});

test('a double charge planted at the provider shows up in the audit', async () => {
  const order = await place();
  await expectPaidOnce(order);
  const before = await demo.get('/audit');
  const body = { amount: 2500, currency: 'EUR', paymentMethod: 'pm_ok', reference: order.id };
  const planted = await provider.post('/v1/charges', body, randomUUID());
  onTestFinished(() => sql('provider', 'DELETE FROM movements WHERE id = $1', [planted.id]));

  expect(await demo.get('/audit')).toMatchObject({ ok: false, duplicated: before.duplicated + 1 });
  expect(await demo.get(`/audit?customerId=${order.customerId}`)).toMatchObject({
    orders: 1,
    examples: [`duplicated: order ${order.id}`],
  });
});

test.for([
  ['POST', '/scenarios/no-such', {}, 404, 'Choose from: happy-path'],
  ['GET', '/trace/7', {}, 400, 'GUID'],
  ['GET', '/trace/00000000-0000-0000-0000-000000000000', {}, 404, 'No such order'],
  ['POST', '/console/orders', { body: { customerId: '' } }, 400, 'customerId'],
  ['POST', '/console/load', { body: { perSecond: 5000 } }, 400, 'perSecond'],
  ['POST', '/console/faults/kill-billing', {}, 409, 'Start the load first'],
  ['GET', '/', { headers: { host: 'example.test' } }, 403, 'Host'],
  ['GET', '/audit', { headers: { host: 'example.test' } }, 403, 'Host'],
  ['POST', '/scenarios/happy-path', { headers: { origin: 'http://example.test' } }, 403, 'Origin'],
])('%s %s is refused with its cause', async ([method, path, options, status, cause]) => {
  const reply = await demo.send(method, path, options);
  expect(reply).toMatchObject({ status, body: { detail: expect.stringContaining(cause) } });
});

test('without DEMO_MODE there is no page, and no route but health and metrics', async () => {
  const secrets = { API_TOKEN: 'a', OPS_TOKEN: 'b', PROVIDER_TOKEN: 'c' };
  const plain = await startReplica('demo', { DEMO_MODE: 'false', ...secrets });
  expect((await plain.send('GET', '/')).status).toBe(404);
  const paths = Object.keys((await plain.get('/openapi.json')).paths);
  expect(paths.filter((path) => !/^\/(health\/|metrics)/.test(path))).toEqual([]);
  expect(Object.keys((await demo.get('/openapi.json')).paths)).toContain('/scenarios/{name}');
});

test('the terminal tour prints the steps and verdicts', async () => {
  const { stdout } = await execa(
    'node',
    ['--import=tsx', 'apps/demo/tour.ts', 'naive-retry', 'Reply-Lost'],
    {
      env: { DEMO_PORT: String(stack.port('demo')) },
      reject: false, // Its exit status includes the audit of what other tests have left.
    },
  );
  expect(stdout).toMatch(
    /DAMAGE +The customer is charged twice[^]*HELD +No reply, one charge[^]*2 of 2/,
  );
});
