import { progress } from '../../tools/stack/paths.js';
import type { Database, Deployment } from './deployment.js';
import { CUSTOMERS } from './orders.js';

const KINDS = { order: 0, operation: 1, payment: 2, charge: 3, event: 4 };
type Kind = keyof typeof KINDS;

/** Like real ones, these rise with time and sort before any that is made now. */
export function seededId(kind: Kind, n: number): string {
  return `${n.toString(16).padStart(8, '0')}-0000-7000-8000-00000000000${KINDS[kind]}`;
}

const id = (kind: Kind): string => `lpad(to_hex(n), 8, '0') || '${seededId(kind, 0).slice(8)}'`;

const ITEMS = `'[{"sku":"book","quantity":2,"unitPrice":1250}]'`;

/** One row for each order, with all that the tables need to know of it. */
const EACH = `(SELECT ${id('order')} AS order_id, ${id('operation')} AS operation_id,
    ${id('payment')} AS payment_id, ${id('charge')} AS charge_id, ${id('event')} AS event_id,
    'cus_' || n % ${CUSTOMERS} AS customer_id, now() - interval '1 hour' AS at
  FROM generate_series(0, $1 - 1) AS n) AS each`;

const hash = (text: string): string => `encode(sha256((${text})::bytea), 'hex')`;
const HASH = hash('operation_id');
/** The handlers' true fingerprints, so that a seeded event which is published again is a replay. */
const FINGERPRINTS = {
  'POST /orders': HASH,
  'billing.charge': hash(`format('["%s","%s",2500,"EUR","pm_ok"]', order_id, customer_id)`),
  'orders.paid': hash(`format('["%s",2500,"EUR"]', order_id)`),
};
const CHARGE = `('{"orderId":"' || order_id || '","customerId":"' || customer_id ||
  '","amount":2500,"currency":"EUR","paymentMethod":"pm_ok"}')::json`;
const RECEIPT = `json_build_object('id', charge_id, 'createdAt', at, 'matches', true)`;

const orders = (status: string): string =>
  `orders (id, operation_id, status, total, currency, customer_id, payment_method, items, created_at)
   SELECT order_id::uuid, operation_id::uuid, '${status}', 2500, 'EUR', customer_id, 'pm_ok', ${ITEMS}, at`;

const claims = (
  scope: keyof typeof FINGERPRINTS,
  operation: string,
  time: string,
  result: string,
): string =>
  `applied_operations (consumer_scope, operation_id, intent_fingerprint, operation_time, result_json)
   SELECT '${scope}', ${operation}, ${FINGERPRINTS[scope]}, ${time}, ${result}`;

const outbox = (aggregate: string, type: string, operation: string): string =>
  `outbox_events (event_id, aggregate_type, aggregate_id, event_type, payload, operation_id, operation_time)
   SELECT event_id::uuid, '${aggregate}', order_id, '${type}', ${CHARGE}, ${operation}, at`;

const ledger = (invoiced: number, paid: number): string =>
  `ledger_entries (customer_id, order_id, currency, invoiced, paid, created_at)
   SELECT customer_id, order_id, 'EUR', ${invoiced}, ${paid}, at`;

const OUTCOME = `operation_id || ':succeeded'`;

/** Every row that a paid order leaves behind. */
const PAID: Record<Database, string[]> = {
  orders: [
    orders('paid'),
    claims('POST /orders', 'gen_random_uuid()', 'NULL', CHARGE),
    claims('orders.paid', OUTCOME, 'at', 'NULL'),
    outbox('orders', 'order.placed', 'operation_id'),
  ],
  billing: [
    `payments (id, order_id, operation_id, customer_id, amount, currency, status, created_at)
     SELECT payment_id::uuid, order_id, operation_id, customer_id, 2500, 'EUR', 'succeeded', at`,
    ledger(2500, 0),
    ledger(0, 2500),
    claims('billing.charge', 'operation_id', 'at', `json_build_object('paymentId', payment_id)`),
    `external_effects (id, operation_id, request, status, authorised_at, due_at, receipt)
     SELECT 'charge:' || operation_id, operation_id, ${CHARGE}, 'succeeded', at, NULL, ${RECEIPT}`,
    outbox('payments', 'payment.succeeded', OUTCOME),
  ],
  provider: [
    `movements (id, kind, amount, currency, reference, created_at)
     SELECT charge_id::uuid, 'charge', 2500, 'EUR', order_id, at`,
    `idempotency_keys (key, request, reference, status, body, created_at)
     SELECT ${HASH}, ${CHARGE}, order_id, 201, ${RECEIPT}, at`,
  ],
};

export async function seedPaid(deployment: Deployment, count: number): Promise<void> {
  progress(`  Storing ${count.toLocaleString('en')} paid orders`);
  const fill = async (database: Database): Promise<void> => {
    for (const rows of PAID[database]) {
      await deployment.sql(database, `INSERT INTO ${rows} FROM ${EACH}`, [count]);
    }
    if (database !== 'provider') {
      // These rows stand for events that were published long ago.
      await deployment.sql(
        database,
        'UPDATE outbox_checkpoint SET position = (SELECT max(position) FROM outbox_events)',
      );
    }
    // Tables that grew over time would have had this done, and it must not fall into a window.
    await deployment.sql(database, 'VACUUM ANALYZE');
  };
  await Promise.all([fill('orders'), fill('billing'), fill('provider')]);
  await deployment.sql('orders', 'CHECKPOINT');
}

export async function seedPending(deployment: Deployment, count: number): Promise<void> {
  await deployment.sql('orders', `INSERT INTO ${orders('pending')} FROM ${EACH}`, [count]);
  await deployment.sql('orders', 'ANALYZE orders');
}
