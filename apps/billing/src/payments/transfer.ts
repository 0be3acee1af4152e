import type { OrderPlaced } from '@app/contracts';

interface ForPayment extends Omit<OrderPlaced, 'items'> {
  paymentId: string;
}

/** What billing asks a provider to do. */
export type Transfer =
  (ForPayment & { kind: 'charge' }) | (ForPayment & { kind: 'refund'; chargeId: string });
