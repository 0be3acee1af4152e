import type { OrderStatus, PaymentStatus } from '@app/contracts';

// The parts of the services' replies that a client reads.

export interface Money {
  amount: number;
  currency: string;
}

export interface OrderView {
  id: string;
  operationId: string;
  status: OrderStatus;
  total: number;
  currency: string;
  customerId: string;
  paymentMethod: string;
  nextAction?: Record<string, unknown> | null;
  declineReason?: string | null;
  createdAt: string;
}

export interface PaymentView extends Money {
  id: string;
  orderId: string;
  operationId: string;
  customerId: string;
  status: PaymentStatus;
}

export interface MovementView extends Money {
  id: string;
  reference: string;
  /** The charge that a refund pays back. */
  chargeId?: string | null;
}

export interface LedgerView {
  charges: MovementView[];
  refunds: MovementView[];
  nextCursor: string | null;
}

export interface BalanceView {
  balances: { currency: string; invoiced: number; paid: number }[];
}
