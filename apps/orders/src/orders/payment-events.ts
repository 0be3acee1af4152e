import {
  PaymentDeclined,
  PaymentRefunded,
  PaymentSucceeded,
  PaymentVoided,
  type OrderStatus,
  type PaymentOutcome,
} from '@app/contracts';
import type { Transaction } from '@app/database';
import { Inbox } from '@app/inbox';
import { Controller } from '@nestjs/common';
import { Order } from './order.entity.js';

const intent = (event: PaymentOutcome): unknown => [event.orderId, event.amount, event.currency];

/** The return leg: billing's outcome becomes the order's status. */
@Controller()
export class PaymentEvents {
  @Inbox(PaymentSucceeded, { scope: 'orders.paid', intent })
  succeeded(event: PaymentOutcome, tx: Transaction): void {
    advance(tx, event.orderId, 'paid');
  }

  @Inbox(PaymentDeclined, { scope: 'orders.declined', intent })
  declined(event: PaymentOutcome, tx: Transaction): void {
    advance(tx, event.orderId, 'declined');
  }

  @Inbox(PaymentVoided, { scope: 'orders.voided', intent })
  voided(event: PaymentOutcome, tx: Transaction): void {
    advance(tx, event.orderId, 'cancelled');
  }

  @Inbox(PaymentRefunded, { scope: 'orders.refunded', intent })
  refunded(event: PaymentOutcome, tx: Transaction): void {
    advance(tx, event.orderId, 'cancelled');
  }
}

/** Statuses sort in the order of an order's life, so a late outcome never moves it back. */
function advance(tx: Transaction, id: string, status: OrderStatus): void {
  tx.updateLater(Order, { id, status }, 'status = greatest(stored.status, given.status)');
}
