import type { BalanceView, OrderView } from '@app/audit';
import type { OrderStatus } from '@app/contracts';
import { randomUUID } from 'node:crypto';
import type { Occurrence } from '../../system/broker.js';
import { ORDER_EVENTS } from '../../system/records.js';
import { twoBooks } from '../../system/system.js';
import { until } from '../../system/until.js';
import type { Letter, Payment, Publication } from '../../trace/trace.js';
import { short, type Recording } from '../recording.js';
import type { Run } from '../run.js';

// What the protected scenarios have in common. Each step reports what it read, not what it hoped.

export const where = ({ topic, partition, offset }: Occurrence): string =>
  `${topic}, partition ${partition}, offset ${offset}`;

export function accepted(run: Recording, order: OrderView): OrderView {
  run.report.orderIds.push(order.id);
  run.step(`Order ${short(order.id)} is accepted: it and its outbox row commit together`, order);
  return order;
}

export async function place(
  run: Recording,
  paymentMethod?: string,
  key = randomUUID(),
): Promise<OrderView> {
  return accepted(
    run,
    await run.system.orders.post('/orders', twoBooks(run.customerId, paymentMethod), key),
  );
}

export async function reaches(
  run: Recording,
  wanted: OrderStatus,
  { id }: OrderView,
): Promise<void> {
  await until(`the order to be ${wanted}`, async () => {
    const { status } = await run.system.orders.get<OrderView>(`/orders/${id}`);
    if (status !== wanted) throw new Error(`It is ${status}`);
    return true;
  });
}

export async function paid(run: Recording, ...orders: OrderView[]): Promise<void> {
  for (const order of orders) await reaches(run, 'paid', order);
  run.step(orders.length > 1 ? `The ${orders.length} orders are paid` : 'The order is paid');
}

export async function placeAndPay(run: Recording): Promise<OrderView> {
  const order = await place(run);
  await paid(run, order);
  return order;
}

/** Waits until the topic holds at least `count` records for the order. */
export function published(run: Run, order: OrderView, count = 1): Promise<Publication[]> {
  return until('Debezium to publish', async () => {
    const { publications } = await run.tracer.leg(order, ORDER_EVENTS, 'billing');
    return publications.length >= count && publications;
  });
}

/** Waits until billing has committed past a record, and so has done all it ever will with it. */
export async function consumed(run: Run, { topic, partition, offset }: Occurrence): Promise<void> {
  await until('billing to commit its offset', async () => {
    return ((await run.broker.committed('billing', topic)).get(partition) ?? 0) > offset;
  });
}

/** Waits for an order's end, and tells each attempt at the provider that led there. */
export async function ends(
  run: Run,
  status: OrderStatus,
  order: OrderView,
): Promise<Payment['attempts']> {
  await reaches(run, status, order);
  const made = (await run.tracer.inBilling(order)).payment?.attempts ?? [];
  for (const attempt of made) {
    const { kind, key, calls, outcome } = attempt;
    run.step(
      `Billing's ${kind}, under key ${short(key)}: ${calls.join(', ')} → ${outcome}`,
      attempt,
    );
  }
  run.step(`The order is ${status}`);
  return made;
}

/** Call it before making an operation's dead letters, so that none is left open. */
export function discardAfterwards(run: Run, operationId: string): void {
  const body = { operationId, note: `Made by the scenario ${run.report.name}` };
  run.afterwards(() => run.system.billing.post('/ops/dead-letters/discard', body));
}

export function parked(run: Run, operationId: string, count = 1): Promise<Letter[]> {
  return until('a dead letter', async () => {
    const letters = await run.tracer.letters(operationId);
    return letters.length >= count && letters;
  });
}

/** The verdict: the three ledgers, read for this run's customer alone. */
export async function checkLedgers(
  run: Recording,
  placed: OrderView[],
  ending: 'paid' | 'cancelled' = 'paid',
): Promise<void> {
  const { system, customerId } = run;
  const orders = await system.orders.all<OrderView>(`/orders?customerId=${customerId}`);
  const ledgers = await Promise.all(orders.map(({ id }) => system.ledger(id)));
  const { balances } = await system.billing.get<BalanceView>(`/customers/${customerId}/balance`);
  const each = <Value>(value: Value): Value[] => placed.map(() => value);
  const owed = ending === 'paid' ? placed.reduce((sum, { total }) => sum + total, 0) : 0;

  run.check(
    'Orders',
    orders.map(({ status }) => status),
    each(ending),
  );
  run.check(
    'Charges at the provider',
    ledgers.map(({ charges }) => charges.length),
    each(1),
  );
  if (ending === 'cancelled')
    run.check(
      'Refunds',
      ledgers.map(({ refunds }) => refunds.length),
      each(1),
    );
  run.check('Cents invoiced', balances[0]?.invoiced, owed);
  run.check('Cents paid', balances[0]?.paid, owed);
}
