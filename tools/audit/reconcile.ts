import type { OrderStatus, PaymentStatus } from '@app/contracts';
import type { MovementView, OrderView, PaymentView } from './views.js';

/** What the three ledgers say about one order. */
export interface Accounts {
  order: Pick<OrderView, 'status' | 'total' | 'currency'>;
  payment: Pick<PaymentView, 'status' | 'amount' | 'currency'> | undefined;
  charges: Omit<MovementView, 'reference'>[];
  refunds: Omit<MovementView, 'reference'>[];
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
export function reconcile(accounts: Accounts, overdue: boolean): Judgement {
  const { order, payment, charges, refunds } = withoutSurplus(accounts);
  if (charges.length > 1 || refunds.length > 1) return 'duplicated';
  if (refunds.some(({ chargeId }) => chargeId && chargeId !== charges[0]?.id)) return 'mismatched';
  const sums = [...charges, ...refunds, ...(payment ? [payment] : [])];
  if (sums.some(({ amount, currency }) => amount !== order.total || currency !== order.currency))
    return 'mismatched';

  const endings = ENDINGS[order.status];
  if (!endings) return !payment && overdue ? 'lost' : 'pending';
  if (!payment) return 'lost';
  // A charge has landed after the void, or a refund has failed.
  const isOwed = payment.status === 'refunding' || payment.status === 'needs_review';
  if (order.status === 'cancelled' && isOwed) return 'pending';
  const agrees = endings.some(
    ([status, charged, refunded]) =>
      payment.status === status && charges.length === charged && refunds.length === refunded,
  );
  return agrees ? 'ok' : 'mismatched';
}

/** A further charge that has been refunded has cost the customer nothing. */
function withoutSurplus(accounts: Accounts): Accounts {
  const { charges, refunds } = accounts;
  const refund = refunds.find(({ chargeId }) => charges.some(({ id }) => id === chargeId));
  if (charges.length <= 1 || !refund) return accounts;
  return withoutSurplus({
    ...accounts,
    charges: charges.filter(({ id }) => id !== refund.chargeId),
    refunds: refunds.filter((each) => each !== refund),
  });
}
