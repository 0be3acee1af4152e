import type { OrderStatus, PaymentStatus } from '@app/contracts';
import type { Money, OrderView, PaymentView } from './views.js';

/** What the three ledgers say about one order. */
export interface Accounts {
  order: Pick<OrderView, 'status' | 'total' | 'currency'>;
  payment: Pick<PaymentView, 'status' | 'amount' | 'currency'> | undefined;
  charges: Money[];
  refunds: Money[];
}

export type Judgement = 'ok' | 'pending' | 'lost' | 'duplicated' | 'mismatched';

/** The payment and the number of charges and refunds with which an order may end. */
const ENDINGS: Partial<Record<OrderStatus, [PaymentStatus, number, number][]>> = {
  paid: [['succeeded', 1, 0]],
  declined: [['declined', 0, 0]],
  cancelled: [
    ['voided', 0, 0],
    ['refunded', 1, 1],
  ],
};

/** @param overdue The order is old enough that billing should have heard of it. */
export function reconcile(
  { order, payment, charges, refunds }: Accounts,
  overdue: boolean,
): Judgement {
  if (charges.length > 1 || refunds.length > 1) return 'duplicated';
  const sums = [...charges, ...refunds, ...(payment ? [payment] : [])];
  if (sums.some(({ amount, currency }) => amount !== order.total || currency !== order.currency))
    return 'mismatched';

  const endings = ENDINGS[order.status];
  if (!endings) return !payment && overdue ? 'lost' : 'pending';
  if (!payment) return 'lost';
  const agrees = endings.some(
    ([status, charged, refunded]) =>
      payment.status === status && charges.length === charged && refunds.length === refunded,
  );
  return agrees ? 'ok' : 'mismatched';
}
