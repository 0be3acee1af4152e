import { randomUUID } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { foreignOrder, lettersOf, placed, publish } from './support/events.js';
import { expectChargedOnce, expectPaidOnce, orderBody, place, statusOf } from './support/orders.js';
import {
  billing,
  caughtUp,
  healthy,
  orders,
  pipeline,
  sql,
  stack,
  until,
  withAdmin,
} from './support/system.js';

const readOnly = async (value) => {
  await sql('postgres', `ALTER SYSTEM SET default_transaction_read_only = ${value}`);
  await sql('postgres', 'SELECT pg_reload_conf()');
};
const offsets = () =>
  withAdmin((admin) => admin.fetchOffsets({ groupId: 'billing', topics: ['orders.events'] }));
const pids = () =>
  Promise.all(['orders', 'billing', 'provider'].map((name) => stack.process(name).pids()));
const naming = (part, cause) => ({
  status: 503,
  down: expect.objectContaining({
    [part]: { status: 'down', message: expect.stringMatching(cause) },
  }),
});

test.for([
  ['killed', () => stack.kill('postgres'), () => stack.start('postgres')],
  ['paused', () => stack.pause('postgres'), () => stack.resume('postgres')],
  ['read-only', () => readOnly('on'), () => readOnly('off')],
] as const)(
  'Postgres is %s: requests get 503, offsets hold, and nothing is parked',
  async ([, breakIt, mend]) => {
    await healthy();
    await caughtUp(billing);
    const [processes, committed] = [await pids(), await offsets()];
    const [body, key, waiting] = [orderBody(), randomUUID(), foreignOrder()];
    onTestFinished(mend);
    await breakIt();
    await until(async () => (await orders.send('GET', '/health/ready')).status, 503);
    await publish([placed(waiting)]);

    // Until the outage has outlasted every timeout and retry of the services and their clients.
    const end = Date.now() + 7000;
    await until(async () => {
      const reply = await orders.send('POST', '/orders', { body, key });
      return [reply.status, reply.headers['retry-after'], Date.now() > end];
    }, [503, '1', true]);
    await until(() => pipeline(billing), naming('consumer', /waiting/));
    expect(await offsets()).toEqual(committed);

    await mend();
    await expectChargedOnce(waiting);
    await expectPaidOnce(await orders.post('/orders', body, key));
    expect(await lettersOf(billing, waiting.operationId)).toEqual([]);
    expect(await pids()).toEqual(processes);
  },
);

test.for([
  ['connect', naming('connector', /Kafka Connect/)],
  ['kafka', naming('consumer', /consumer/)],
] as const)(
  '%s is killed: orders are accepted, health says why they wait, and they are paid later',
  async ([name, down]) => {
    await healthy();
    await stack.kill(name);
    const order = await place();
    for (const service of [orders, billing]) await until(() => pipeline(service), down);
    expect((await orders.send('GET', '/health/ready')).status).toBe(200);
    expect(await statusOf(order)).toBe('pending');

    await stack.start(name);
    await expectPaidOnce(order);
    await healthy();
  },
);

test('Kafka stalls for longer than any request may take: the consumers come back', async () => {
  await healthy();
  await stack.pause('kafka');
  const [order, end] = [await place(), Date.now() + 11_000];
  await until(
    async () => [await pipeline(orders), Date.now() > end],
    [naming('kafka', /No answer/), true],
  );
  await stack.resume('kafka');
  await expectPaidOnce(order);
  await healthy();
});

test('a connector task that has failed is restarted, and health names the cause meanwhile', async () => {
  const password = (value) => sql('postgres', `ALTER ROLE orders_cdc PASSWORD '${value}'`);
  onTestFinished(() => password('demo-cdc-password'));
  await password('changed');
  await sql(
    'postgres',
    `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'orders_cdc'`,
  );
  const order = await place();
  await until(() => pipeline(orders), naming('connector', /FAILED/));

  await password('demo-cdc-password');
  await expectPaidOnce(order);
  await healthy();
});
