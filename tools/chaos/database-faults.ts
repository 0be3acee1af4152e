import { setTimeout as sleep } from 'node:timers/promises';
import { postgresUrl, runSql } from '../stack/clients.js';
import type { Stack } from '../stack/stack.js';

/** Rows that a worker or a handler is about to change. */
const BUSY_ROWS = [
  ['billing', `payments WHERE status IN ('pending', 'unknown') ORDER BY id DESC`],
  ['billing', `external_effects WHERE due_at IS NOT NULL ORDER BY due_at DESC`],
  ['orders', `orders WHERE status = 'pending' ORDER BY id DESC`],
] as const;

/** What a service's event handlers write, and its routes do not. */
const HANDLER_WRITES = {
  billing: { event: 'INSERT ON payments', condition: 'true' },
  orders: { event: 'UPDATE ON orders', condition: `NEW.status <> 'cancelling'` },
};

/** Holds some payments, effects and orders, as a forgotten transaction would. */
export async function lockRows(stack: Stack, ms: number): Promise<void> {
  await Promise.all(
    BUSY_ROWS.map(([database, rows]) =>
      runSql(
        postgresUrl(stack, database),
        `SELECT FROM ${rows} LIMIT 20 FOR UPDATE SKIP LOCKED; SELECT pg_sleep(${ms / 1000})`,
      ),
    ),
  );
}

/** Makes a service's handlers throw for a while, as a bad deploy would. */
export async function failHandlers(
  stack: Stack,
  service: keyof typeof HANDLER_WRITES,
  ms: number,
): Promise<void> {
  const [url, { event, condition }] = [postgresUrl(stack, service), HANDLER_WRITES[service]];
  await runSql(
    url,
    `CREATE OR REPLACE FUNCTION chaos() RETURNS trigger LANGUAGE plpgsql
       AS $$ BEGIN RAISE 'The chaos run fails this handler'; END $$;
     CREATE OR REPLACE TRIGGER chaos BEFORE ${event}
       FOR EACH ROW WHEN (${condition}) EXECUTE FUNCTION chaos()`,
  );
  await sleep(ms);
  await runSql(url, 'DROP FUNCTION chaos CASCADE');
}
