import type { MovementView, OrderView } from '@app/audit';
import type { Request } from './customers.js';

/** What the system holds of one run, once it has settled. */
export interface Evidence {
  orders: Pick<OrderView, 'id' | 'status' | 'total'>[];
  charges: Pick<MovementView, 'amount' | 'reference'>[];
  /** The IDs of the orders that Kafka has any event of, and of those that it has a cancellation of. */
  published: { orders: Set<string>; cancellations: Set<string> };
}

/**
 * `duplicated`: a request has two orders, or a second charge that the bank did not force. (The
 * audit checks that a forced one went back.) `orphaned`: a charge has no order.
 * `forgotten`: an order or cancellation went with a rollback before Kafka had it, and moved no
 * money. `lost`: it is gone in any other way. Only `forgotten` is allowed.
 */
export type Kind = 'duplicated' | 'orphaned' | 'forgotten' | 'lost';

export interface Finding {
  kind: Kind;
  what: string;
}

/** Holds the customers' requests against the orders, the topic and the provider's ledger. */
export function* judge(
  requests: Pick<Request, 'key' | 'amount' | 'orders' | 'rolledBack' | 'opens' | 'chargesByBank'>[],
  { orders, charges, published }: Evidence,
): Generator<Finding> {
  const statuses = new Map(orders.map(({ id, status }) => [id, status]));
  const charged = new Set(charges.map(({ reference }) => reference));
  const ordersOf = counts(orders.map(({ total }) => total));
  const chargesOf = counts(charges.map(({ amount }) => amount));

  for (const { reference } of charges) {
    if (!statuses.has(reference)) yield { kind: 'orphaned', what: `charge for ${reference}` };
  }
  for (const id of published.orders) {
    if (!statuses.has(id)) yield { kind: 'lost', what: `published order ${id}` };
  }
  for (const { key, amount, orders: answers, rolledBack, opens, chargesByBank } of requests) {
    const allowed = Math.max(1, chargesByBank + Number(!opens));
    if (ordersOf(amount) > 1 || chargesOf(amount) > allowed) {
      yield { kind: 'duplicated', what: `request ${key}` };
    }
    for (const [id, { cancelled }] of answers) {
      const status = statuses.get(id);
      if (!status && !published.orders.has(id)) {
        const kind = rolledBack && !charged.has(id) ? 'forgotten' : 'lost';
        yield { kind, what: `order ${id}` };
      }
      if (status && cancelled && status !== 'cancelled' && status !== 'cancelling') {
        const kind = rolledBack && !published.cancellations.has(id) ? 'forgotten' : 'lost';
        yield { kind, what: `cancellation of ${id}` };
      }
    }
  }
}

function counts(amounts: number[]): (amount: number) => number {
  const seen = new Map<number, number>();
  for (const amount of amounts) seen.set(amount, (seen.get(amount) ?? 0) + 1);
  return (amount) => seen.get(amount) ?? 0;
}
