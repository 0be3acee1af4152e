import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { apiOf, postgresUrl } from '../tools/stack/clients.js';
import { freePort } from '../tools/stack/state.js';
import { billing, control, orders, provider, sql, stack, unique } from './support/system.js';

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

test('two replicas that start on an empty database migrate it once', async () => {
  const database = unique('empty').replaceAll('-', '');
  await sql('postgres', `CREATE DATABASE ${database}`);
  // Outside demo mode as well, which must leave no fault route.
  const environment = {
    DATABASE_URL: postgresUrl(stack, database),
    DEMO_MODE: 'false',
    PROVIDER_TOKEN: 'secret',
  };
  const replicas = ['provider-2', 'provider-3'];
  for (const name of replicas) await stack.addReplica('provider', name);
  for (const name of replicas) onTestFinished(() => stack.stop(name));
  // Both are held at the door, so that they are sure to meet.
  const waiting = `SELECT count(*) FROM pg_stat_activity WHERE datname = '${database}' AND wait_event_type = 'Lock'`;
  const door = sql(
    database,
    `DO $$ BEGIN CREATE TABLE migrations (); WHILE (${waiting}) < 2 LOOP PERFORM pg_sleep(0.05), pg_stat_clear_snapshot(); END LOOP; RAISE 'open'; END $$`,
  );
  await Promise.all([
    expect(door).rejects.toThrow('open'),
    ...replicas.map((name) => stack.start(name, environment)),
  ]);

  for (const name of replicas) expect(stack.process(name).output()).not.toContain('exited');
  expect(await sql(database, 'SELECT count(*)::int FROM migrations')).toEqual([{ count: 1 }]);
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
