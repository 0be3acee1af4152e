import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { z } from 'zod';
import type { Apis } from './api.js';
import { reconcile, type Judgement } from './reconcile.js';
import type { BalanceView, LedgerView, MovementView, OrderView, PaymentView } from './views.js';

export interface Audit {
  ok: boolean;
  orders: number;
  /** Still on their way, or waiting in review. */
  pending: number;
  /** Accepted or charged, but missing from the order service; or never seen by billing. */
  lost: number;
  /** Charged or refunded more than once. */
  duplicated: number;
  /** Orders whose three ledgers disagree, and customers whose balance is off. */
  mismatched: number;
  examples: string[];
}

export interface AuditOptions {
  /** The IDs of orders that were answered with 201. */
  accepted?: Iterable<string>;
  /** Only these customers' orders are judged. Without it, so is money that has no order. */
  customers?: (customerId: string) => boolean;
  /** How long an order may be unknown to billing, while events flow, before it counts as lost. */
  graceMs?: number;
}

/** The checks of `/health/pipeline` that keep an event in the outbox, or in Kafka, while they fail. */
const DELIVERY_CHECKS = ['connector', 'outbox', 'kafka', 'consumer', 'recovery'];
/** A connector or a consumer that has just resumed needs a moment to deliver what has waited. */
const CATCH_UP_MS = 3000;

type Kind = 'charges' | 'refunds';

const isOpen = ({ status }: OrderView): boolean => status === 'pending' || status === 'cancelling';

/** Holds orders, billing and the provider's ledger against each other, over REST, under any load. */
export async function audit(apis: Apis, options: AuditOptions = {}): Promise<Audit> {
  const { accepted = [], customers, graceMs = 60_000 } = options;
  const result: Audit = {
    ok: true,
    orders: 0,
    pending: 0,
    lost: 0,
    duplicated: 0,
    mismatched: 0,
    examples: [],
  };
  const count = (judgement: Judgement, what: string): void => {
    if (judgement === 'ok') return;
    result[judgement]++;
    if (judgement === 'pending') return;
    result.ok = false;
    if (result.examples.length < 10) result.examples.push(`${judgement}: ${what}`);
  };

  // Upstream first: whatever an order's status implies has then happened downstream.
  const due = Date.now() - graceMs;
  const orders = (await apis.orders.all<OrderView>('/orders')).filter(
    (order) => customers?.(order.customerId) ?? true,
  );
  let payments = await paymentsByOrder(apis);
  const isOverdue = (order: OrderView): boolean =>
    isOpen(order) && !payments.has(order.id) && Date.parse(order.createdAt) < due;
  const mayBeLost = orders.some(isOverdue) && (await eventsFlow(apis));
  let retried = new Set<string>();
  if (mayBeLost) {
    await sleep(Math.min(graceMs, CATCH_UP_MS));
    retried = await waitingOperations(apis);
    payments = await paymentsByOrder(apis);
  }
  const { charges, refunds } = await movementsByOrder(apis);

  result.orders = orders.length;
  const known = new Set(orders.map(({ id }) => id));
  const missing = new Set([...accepted].filter((id) => !known.has(id)));
  for (const id of missing) count('lost', `order ${id}`);

  // The provider knows no customers, so this needs the orders of them all.
  const moneyMoved = new Set(customers ? [] : [...charges.keys(), ...refunds.keys()]);
  const unlisted = [...moneyMoved].filter((id) => !known.has(id) && !missing.has(id));
  await pLimit(8).map(unlisted, async (id) => {
    // It may have been placed since the orders were read.
    if (!(await orderExists(apis, id)))
      count('lost', `order ${id}, for which the provider has moved money`);
  });

  // A balance cannot be judged while an order is open, or its money is still to be paid back.
  const unsettled = new Set<string>();
  for (const order of orders) {
    const { id } = order;
    const accounts = {
      order,
      payment: payments.get(id),
      charges: charges.get(id) ?? [],
      refunds: refunds.get(id) ?? [],
    };
    const judgement = reconcile(
      accounts,
      mayBeLost && isOverdue(order) && !retried.has(order.operationId),
    );
    if (isOpen(order) || judgement === 'pending') unsettled.add(order.customerId);
    // It may have been cancelled since it was read.
    const moved =
      judgement === 'mismatched' &&
      (await apis.orders.get<OrderView>(`/orders/${id}`)).status !== order.status;
    count(moved ? 'pending' : judgement, `order ${id}`);
  }

  const byCustomer = Map.groupBy(orders, ({ customerId }) => customerId);
  await pLimit(8).map(byCustomer, async ([customerId, own]) => {
    if (!unsettled.has(customerId) && !(await balanceAgrees(apis, customerId, own)))
      count('mismatched', `balance of ${customerId}`);
  });
  return result;
}

async function paymentsByOrder(apis: Apis): Promise<Map<string, PaymentView>> {
  const payments = await apis.billing.all<PaymentView>('/payments');
  return new Map(payments.map((each) => [each.orderId, each]));
}

/** The operations that billing holds for a retry. Without its ops token, none are known. */
async function waitingOperations({ billing }: Apis): Promise<Set<string>> {
  const waiting = await billing
    .all<{ operationId: string }>('/ops/waiting-messages')
    .catch(() => []);
  return new Set(waiting.map(({ operationId }) => operationId));
}

/** Whether an order's event can get from the outbox to billing. A 503 is an answer here. */
async function eventsFlow({ orders, billing }: Apis): Promise<boolean> {
  for (const { url } of [orders, billing]) {
    const reply = await fetch(new URL('/health/pipeline', url));
    const { error = {} } = reply.status === 503 ? ((await reply.json()) as { error?: object }) : {};
    if (DELIVERY_CHECKS.some((check) => check in error)) return false;
  }
  return true;
}

/** A reference that is not a UUID names no order: the provider's account may have other users. */
async function movementsByOrder(apis: Apis): Promise<Record<Kind, Map<string, MovementView[]>>> {
  const movements = { charges: new Map(), refunds: new Map() };
  for await (const page of apis.provider.pages<LedgerView>('/control/ledger')) {
    for (const kind of ['charges', 'refunds'] as const) {
      for (const movement of page[kind].filter(({ reference }) => z.regexes.guid.test(reference)))
        movements[kind].getOrInsert(movement.reference.toLowerCase(), []).push(movement);
    }
  }
  return movements;
}

async function orderExists(apis: Apis, id: string): Promise<boolean> {
  const { status } = await apis.orders.send('GET', `/orders/${id}`);
  if (status >= 500) throw new Error(`GET /orders/${id} answered ${status}`);
  return status === 200;
}

async function balanceAgrees(
  apis: Apis,
  customerId: string,
  orders: OrderView[],
): Promise<boolean> {
  const id = encodeURIComponent(customerId);
  const { balances } = await apis.billing.get<BalanceView>(`/customers/${id}/balance`);
  const owed = new Map(balances.map(({ currency }) => [currency, 0]));
  for (const { status, currency, total } of orders) {
    owed.set(currency, (owed.get(currency) ?? 0) + (status === 'paid' ? total : 0));
  }
  const agrees = [...owed].every(([currency, sum]) => {
    const { invoiced = 0, paid = 0 } = balances.find((each) => each.currency === currency) ?? {};
    return invoiced === sum && paid === sum;
  });
  if (agrees) return true;
  const statuses = (some: OrderView[]): string => some.map(({ status }) => status).join();
  return (
    statuses(await apis.orders.all<OrderView>(`/orders?customerId=${id}`)) !== statuses(orders)
  );
}
