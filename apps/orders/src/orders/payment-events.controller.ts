import {
  PaymentActionRequired,
  PaymentDeclined,
  PaymentProcessing,
  PaymentRefunded,
  PaymentSucceeded,
  PaymentVoided,
  type PaymentOutcome,
} from '@app/contracts';
import type { Transaction } from '@app/database';
import type { Operation } from '@app/events';
import { Inbox } from '@app/inbox';
import { Controller } from '@nestjs/common';
import { OutcomesService } from './outcomes.service.js';

const options = {
  intent: (event: PaymentOutcome): unknown => [event.orderId, event.amount, event.currency],
  sharedTransaction: true,
};

/** Takes in billing's outcomes. */
@Controller()
export class PaymentEventsController {
  constructor(private readonly outcomes: OutcomesService) {}

  @Inbox(PaymentSucceeded, { scope: 'orders.paid', ...options })
  succeeded(event: PaymentOutcome, tx: Transaction): void {
    this.outcomes.advance(tx, event.orderId, 'paid');
  }

  @Inbox(PaymentDeclined, { scope: 'orders.declined', ...options })
  declined(event: PaymentDeclined, tx: Transaction): void {
    this.outcomes.advance(tx, event.orderId, 'declined', event.reason);
  }

  @Inbox(PaymentVoided, { scope: 'orders.voided', ...options })
  voided(event: PaymentOutcome, tx: Transaction): void {
    this.outcomes.advance(tx, event.orderId, 'cancelled');
  }

  @Inbox(PaymentRefunded, { scope: 'orders.refunded', ...options })
  refunded(event: PaymentOutcome, tx: Transaction): void {
    this.outcomes.advance(tx, event.orderId, 'cancelled');
  }

  @Inbox(PaymentProcessing, { scope: 'orders.processing', ...options })
  processing(event: PaymentOutcome, tx: Transaction): void {
    this.outcomes.waitForProvider(tx, event.orderId);
  }

  @Inbox(PaymentActionRequired, { scope: 'orders.action-required', ...options })
  actionRequired(event: PaymentActionRequired, tx: Transaction, operation: Operation): void {
    this.outcomes.waitForCustomer(tx, event.orderId, event.nextAction, operation);
  }
}
