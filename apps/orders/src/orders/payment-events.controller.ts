import {
  PaymentDeclined,
  PaymentRefunded,
  PaymentSucceeded,
  PaymentVoided,
  type PaymentOutcome,
} from '@app/contracts';
import type { Transaction } from '@app/database';
import { Inbox } from '@app/inbox';
import { Controller } from '@nestjs/common';
import { OrdersService } from './orders.service.js';

const options = {
  intent: (event: PaymentOutcome): unknown => [event.orderId, event.amount, event.currency],
  sharedTransaction: true,
};

/** Takes in billing's outcomes. */
@Controller()
export class PaymentEventsController {
  constructor(private readonly orders: OrdersService) {}

  @Inbox(PaymentSucceeded, { scope: 'orders.paid', ...options })
  succeeded(event: PaymentOutcome, tx: Transaction): void {
    this.orders.advance(tx, event.orderId, 'paid');
  }

  @Inbox(PaymentDeclined, { scope: 'orders.declined', ...options })
  declined(event: PaymentOutcome, tx: Transaction): void {
    this.orders.advance(tx, event.orderId, 'declined');
  }

  @Inbox(PaymentVoided, { scope: 'orders.voided', ...options })
  voided(event: PaymentOutcome, tx: Transaction): void {
    this.orders.advance(tx, event.orderId, 'cancelled');
  }

  @Inbox(PaymentRefunded, { scope: 'orders.refunded', ...options })
  refunded(event: PaymentOutcome, tx: Transaction): void {
    this.orders.advance(tx, event.orderId, 'cancelled');
  }
}
