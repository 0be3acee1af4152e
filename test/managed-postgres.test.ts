import { audit } from '@app/audit';
import { execa } from 'execa';
import { randomUUID } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { apisOf, postgresUrl, runSql } from '../tools/stack/clients.js';
import { Standby } from '../tools/stack/standby.js';
import { startTemporary } from '../tools/stack/temporary.js';
import { setUpByTheGuide } from './support/administrator.js';
import { ODD_DEFAULTS, setDefaults } from './support/database.js';
import { pgbouncer, startPgBouncer } from './support/pgbouncer.js';

// A stack of its own, whose Postgres is set up as docs/production.md says: by an administrator who
// is no superuser, behind PgBouncer, with failover slots. Its names and defaults are awkward.
let stack, apis, standby;
const cleanUps: (() => Promise<unknown>)[] = [];
const placed: string[] = [];

const until = (check) => vi.waitFor(check, { timeout: 90_000, interval: 200 });
const sql = (text) => runSql<any>(postgresUrl(stack), text);

async function startServices() {
  const temporary = await startTemporary({
    only: ['kafka', 'databases', 'provider'],
    adjust: ({ databases }) => void (databases.environment.SERVICES = 'provider'),
  });
  cleanUps.push(temporary.dispose);
  [stack, apis] = [temporary.stack, apisOf(temporary.stack)];

  const direct: string[] = [];
  for (const name of ['orders-prod', 'Billing.EU']) {
    const { OUTBOX_DB_PASSWORD } = stack.environment('connect');
    direct.push(await setUpByTheGuide(postgresUrl(stack), name, OUTBOX_DB_PASSWORD));
    await setDefaults(direct.at(-1), ODD_DEFAULTS);
  }
  const { urls, stop } = await startPgBouncer(direct);
  cleanUps.push(stop);

  if ((await sql(`SELECT FROM pg_settings WHERE name = 'sync_replication_slots'`)).length > 0) {
    standby = await Standby.start(stack, { syncSlots: true });
    await sql(`ALTER SYSTEM SET synchronized_standby_slots = 'standby'`);
    await sql('SELECT pg_reload_conf()');
  }
  const CONNECTOR_FILE = join(stack.directory, 'connector.json');
  const connector = JSON.parse(readFileSync('infra/connect/outbox-connector.json', 'utf8'));
  writeFileSync(CONNECTOR_FILE, JSON.stringify({ ...connector, 'slot.failover': 'true' }));

  // Orders is migrated by a step of its own, and billing as it starts.
  await execa(process.execPath, [stack.script('orders'), 'migrate'], {
    env: { DATABASE_URL: direct[0] },
  });
  await Promise.all([
    stack.start('connect'),
    stack.start('orders', {
      CONNECTOR_FILE,
      DATABASE_URL: urls[0],
      DATABASE_MIGRATE_ON_START: 'false',
    }),
    stack.start('billing', {
      CONNECTOR_FILE,
      DATABASE_URL: urls[1],
      DATABASE_DIRECT_URL: direct[1],
    }),
  ]);
}

async function place() {
  const items = [{ sku: 'book', quantity: 2, unitPrice: 1250 }];
  const body = { customerId: 'cus_é', currency: 'EUR', paymentMethod: 'pm_ok', items };
  const key = randomUUID();
  const order = await until(() => apis.orders.post('/orders', body, key));
  placed.push(order.id);
  return order;
}

async function expectAllPaidOnce() {
  await until(async () =>
    expect(await audit(apis, { accepted: placed })).toMatchObject({
      ok: true,
      orders: placed.length,
      pending: 0,
    }),
  );
  for (const service of [apis.orders, apis.billing])
    await until(() => service.get('/health/pipeline'));
}

describe.skipIf(!pgbouncer)('on a managed Postgres', () => {
  beforeAll(startServices);
  afterAll(async () => {
    for (const cleanUp of cleanUps.toReversed()) await cleanUp();
  });

  test('orders are paid once, and keep their times', async () => {
    const [first] = await Promise.all(Array.from({ length: 30 }, place));
    await expectAllPaidOnce();
    expect(await apis.orders.get(`/orders/${first.id}`)).toEqual({ ...first, status: 'paid' });
    for (const service of [apis.orders, apis.billing])
      expect(await service.get('/ops/retention')).toMatchObject({ ok: true });
  });

  test('the slots survive a failover, and orders are still paid once', async ({ skip }) => {
    skip(!standby, 'Failover slots need Postgres 17');
    const synced =
      'SELECT slot_name FROM pg_replication_slots WHERE synced AND NOT temporary ORDER BY 1';
    const slots = await until(async () => {
      await sql('SELECT pg_log_standby_snapshot()'); // A copy is ready once its slot has passed one.
      const found = await runSql(standby.url, synced);
      expect(found).toHaveLength(2);
      return found;
    });
    await place();
    await standby.lag();
    await standby.promote();

    await place();
    await expectAllPaidOnce();
    expect(await sql(synced)).toEqual(slots);
  });
});
