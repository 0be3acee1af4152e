/** In the order in which an order can pass them. It never moves back. */
export const ORDER_STATUSES = ['pending', 'declined', 'paid', 'cancelling', 'cancelled'] as const;
export type OrderStatus = (typeof ORDER_STATUSES)[number];

/** Billing still has work to do on a payment in one of these. */
export const OPEN_PAYMENT_STATUSES = [
  'pending',
  'unknown',
  'processing',
  'requires_action',
  'needs_review',
  'voiding',
  'refunding',
] as const;
export const PAYMENT_STATUSES = [
  ...OPEN_PAYMENT_STATUSES,
  'succeeded',
  'declined',
  'voided',
  'refunded',
] as const;
export type PaymentStatus = (typeof PAYMENT_STATUSES)[number];
