import { reconcile, type Accounts } from '@app/audit';
import { Advice } from '../../tools/stack/paths.js';
import type { Database, Deployment } from './deployment.js';
import { allEnded } from './orders.js';

export function demand(holds: boolean, finding: string): void {
  if (!holds) throw new Advice(`The audit failed, so this run does not count: ${finding}`);
}

/**
 * Waits for every order to end, then holds the orders, the payments, the customers' ledger and the
 * provider's ledger against each other. It reads the tables: not every contender has REST for that.
 */
export async function audit(deployment: Deployment): Promise<void> {
  await allEnded(deployment);
  const read = async <Row>(database: Database, sql: string): Promise<Map<string, Row>> => {
    const rows = await deployment.sql<Row & { id: string }>(database, sql, [deployment.since]);
    return new Map(rows.map((row) => [row.id, row]));
  };
  const money = (kind: string): string =>
    `coalesce(json_agg(json_build_object(
         'id', id, 'chargeId', charge_id, 'amount', amount, 'currency', currency))
       FILTER (WHERE kind = '${kind}'), '[]')`;
  const [orders, payments, balances, movements] = await Promise.all([
    read<Accounts['order']>(
      'orders',
      'SELECT id, status, total::float, currency FROM orders WHERE created_at >= $1',
    ),
    read<Accounts['payment']>(
      'billing',
      'SELECT order_id AS id, status, amount::float, currency FROM payments WHERE created_at >= $1',
    ),
    read<{ invoiced: number; paid: number }>(
      'billing',
      `SELECT order_id AS id, sum(invoiced)::float AS invoiced, sum(paid)::float AS paid
       FROM ledger_entries WHERE created_at >= $1 GROUP BY 1`,
    ),
    read<Pick<Accounts, 'charges' | 'refunds'>>(
      'provider',
      `SELECT reference AS id, ${money('charge')} AS charges, ${money('refund')} AS refunds
       FROM movements WHERE created_at >= $1 AND status = 'succeeded' GROUP BY reference`,
    ),
  ]);

  const { accepted } = deployment;
  demand(orders.size === accepted.length, `${accepted.length} accepted, ${orders.size} stored`);
  for (const id of movements.keys())
    demand(orders.has(id), `a charge for ${id}, which is no order`);
  for (const id of accepted) {
    const order = orders.get(id);
    const { charges = [], refunds = [] } = movements.get(id) ?? {};
    const judgement = order
      ? reconcile({ order, payment: payments.get(id), charges, refunds }, true)
      : 'lost';
    demand(judgement === 'ok' && order?.status !== 'declined', `order ${id} is ${judgement}`);
    const owed = order?.status === 'paid' ? order.total : 0;
    const { invoiced, paid } = balances.get(id) ?? {};
    demand(invoiced === owed && paid === owed, `the ledger is off for order ${id}`);
  }
}

/** For an order service without billing: each accepted order has one row and one event. */
export async function auditIntake(deployment: Deployment): Promise<void> {
  const accepted = new Set(deployment.accepted);
  // A reminder repeats an event under its operation ID.
  const events = `DISTINCT aggregate_id AS id, operation_id FROM outbox_events WHERE event_type = 'order.placed'`;
  for (const source of ['id FROM orders', events]) {
    const rows = await deployment.sql<{ id: string }>('orders', `SELECT ${source}`);
    const known = new Set(rows.map(({ id }) => id).filter((id) => accepted.has(id)));
    demand(
      rows.length === deployment.accepted.length && known.size === rows.length,
      `${deployment.accepted.length} accepted, but ${rows.length} rows for ${source}`,
    );
  }
}
