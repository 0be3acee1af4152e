import type { OrderView } from '@app/audit';
import type { Page } from '@app/service';
import { randomUUID } from 'node:crypto';
import { postgresUrl, runSql } from '../../tools/stack/clients.js';
import { dump } from '../../tools/stack/dump.js';
import type { Stack } from '../../tools/stack/stack.js';
import { checkLedgers, paid, place, placeAndPay } from './src/scenarios/protected/steps.js';
import { Recording } from './src/scenarios/recording.js';
import type { About, Report } from './src/scenarios/scenario.js';
import { System, twoBooks } from './src/system/system.js';
import { until } from './src/system/until.js';

// It stops a process and drops a database, which the demo's server cannot and should not do.

export const RESTORE: About = {
  name: 'restore',
  title: 'A backup is restored',
  kind: 'protected',
  summary: 'The order database goes back to a backup. The service heals it from Kafka.',
};

export function restore(stack: Stack): Promise<Report> {
  const run = new Recording(RESTORE, systemOf(stack));
  return run.perform(() => play(run, stack));
}

async function play(run: Recording, stack: Stack): Promise<string> {
  const { system, customerId } = run;
  await system.pairIsWorking();
  const earlier = await placeAndPay(run);
  const backup = await dump(stack, 'orders');
  run.step('pg_dump takes a backup of the order database');
  const key = randomUUID();
  const later = [await place(run, 'pm_ok', key), await place(run)];
  await paid(run, ...later);

  run.afterwards(() => stack.start('orders'));
  await stack.stop('orders');
  await allIsPublished(stack);
  await backup.restore();
  const restoredAt = Date.now();
  const rows = await runSql(
    postgresUrl(stack, 'orders'),
    'SELECT FROM orders WHERE customer_id = $1',
    [customerId],
  );
  run.step(`The database is dropped and restored. It has ${rows.length} of the 3 paid orders`);

  await stack.start('orders');
  const recovery = await until('the service to heal', async () => {
    type Recovery = { detectedAt: string; finishedAt: string | null; recovered: number };
    const [last] = (await system.orders.get<Page<Recovery>>('/ops/recoveries')).items;
    return last?.finishedAt && Date.parse(last.detectedAt) >= restoredAt ? last : undefined;
  });
  run.step(
    `The service notices, and reads ${recovery.recovered} of its own events back from Kafka`,
    recovery,
  );
  await system.pairIsWorking();
  await paid(run, earlier, ...later);
  const again = await system.orders.post<OrderView>('/orders', twoBooks(customerId), key);
  run.step('A client repeats a request from after the backup, under its old key', again);

  run.check('Orders in the backup', rows.length, 1);
  run.check('The retry gets its order', again.id === later[0]!.id, true);
  await checkLedgers(run, [earlier, ...later]);
  return 'Two orders came back, and neither was charged again';
}

/** An order that had not reached Kafka would be lost for good, and it may be one of the user's own. */
async function allIsPublished(stack: Stack): Promise<void> {
  const url = postgresUrl(stack, 'orders');
  const [now] = await runSql<{ lsn: string }>(url, 'SELECT pg_current_wal_lsn() AS lsn');
  const passed = `SELECT FROM pg_replication_slots
    WHERE database = current_database() AND confirmed_flush_lsn >= $1`;
  await until(
    'Debezium to publish',
    async () => (await runSql(url, passed, [now!.lsn])).length > 0,
  );
}

function systemOf(stack: Stack): System {
  const { API_TOKEN = '', OPS_TOKEN = '' } = stack.environment('orders');
  const { PROVIDER_TOKEN = '' } = stack.environment('provider');
  return new System({
    ORDERS_URL: stack.url('orders'),
    BILLING_URL: stack.url('billing'),
    PROVIDER_URL: stack.url('provider'),
    CONNECT_URL: stack.url('connect'),
    API_TOKEN,
    OPS_TOKEN,
    PROVIDER_TOKEN,
    DEMO_HOSTS: '',
  });
}
