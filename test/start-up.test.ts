import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { apiOf } from '../tools/stack/clients.js';
import { freePort } from '../tools/stack/state.js';
import { billing, control, orders, provider, stack } from './support/system.js';

test.for([
  [{ DEMO_MODE: 'false' }, 'OPS_TOKEN: Is a public demo token'],
  [{ DATABASE_URL: '' }, 'DATABASE_URL: Not set'],
  [{ INBOX_RETENTION_DAYS: '5' }, 'Raise INBOX_RETENTION_DAYS'],
  [
    { INBOX_RETENTION_DAYS: '5', OUTBOX_RETENTION_DAYS: '5' },
    'payments.events can deliver an event again for 7 days',
  ],
] as const)(
  'a service refuses to start on %j, and says why on one line',
  async ([changes, cause]) => {
    const env = { ...stack.environment('orders'), PORT: '0', ...changes };
    const { exitCode, stdout } = await execa(process.execPath, ['dist/apps/orders/main.js'], {
      env,
      reject: false,
      timeout: 60_000,
    });
    expect(exitCode).toBe(1);
    expect(stdout.split('\n').map((line) => JSON.parse(line).message)).toEqual([
      expect.stringContaining(cause),
    ]);
  },
);

test('outside demo mode the provider has no fault routes', async () => {
  await stack.addReplica('provider', 'provider-2');
  onTestFinished(() => stack.stop('provider-2'));
  await stack.start('provider-2', { DEMO_MODE: 'false', PROVIDER_TOKEN: 'secret' });
  const reply = await apiOf(stack, 'provider-2').send('GET', '/control', {
    headers: { authorization: 'Bearer secret' },
  });
  expect(reply.status).toBe(404);
});

test('outside demo mode there are no crash points', async () => {
  await stack.addReplica('orders', 'orders-3');
  onTestFinished(() => stack.stop('orders-3'));
  await stack.start('orders-3', {
    DEMO_MODE: 'false',
    API_TOKEN: 'a',
    OPS_TOKEN: 'b',
    KAFKA_BROKERS: `127.0.0.1:${await freePort()}`,
  });
  const status = async (path) =>
    (await apiOf(stack, 'orders-3').send('GET', path, { headers: { authorization: 'Bearer b' } }))
      .status;
  expect([await status('/ops/dead-letters'), await status('/ops/crash-points')]).toEqual([
    200, 404,
  ]);
});

test('the retention report is read from the live broker, database and provider', async () => {
  for (const service of [orders, billing])
    expect(await service.get('/ops/retention')).toMatchObject({ ok: true });
  await control({ keyRetentionMs: 1000 });
  const failing = async () =>
    (await billing.get('/ops/retention')).checks.filter(({ status }) => status === 'fail');
  await expect
    .poll(failing, { timeout: 10_000 })
    .toMatchObject([{ name: 'provider keys', actual: '1000 ms' }]);
  await provider.expect('DELETE', '/control');
  await expect.poll(failing, { timeout: 10_000 }).toEqual([]);
});
