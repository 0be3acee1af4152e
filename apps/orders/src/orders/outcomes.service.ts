import { OrderActionExpired, type NextAction, type OrderStatus } from '@app/contracts';
import type { Transaction } from '@app/database';
import { deriveOperationId, type Operation } from '@app/events';
import { Outbox } from '@app/outbox';
import { Injectable } from '@nestjs/common';
import { Order } from './order.entity.js';
import { OrderSettings } from './order.settings.js';

/**
 * Statuses sort in the order of an order's life, so a late outcome never moves it back. An outcome
 * ends the reminders, with two exceptions. A cancellation still needs its own answer. And a charge
 * for a cancelled order must go back, so that cancellation is sent again.
 */
const ADVANCE = `status = greatest(stored.status, given.status), remind_at = CASE
    WHEN given.status = 'paid' AND stored.status = 'cancelled' THEN now()
    WHEN given.status < 'cancelled' AND stored.status = 'cancelling' THEN stored.remind_at END,
  decline_reason = coalesce(given.decline_reason, stored.decline_reason),
  next_action = NULL, at_provider = false`;

/** Only an open order waits. Its reminders become rare, and do not stop: its outcome may be lost. */
const WAIT = `at_provider = stored.status IN ('pending', 'cancelling'),
  next_action = CASE WHEN stored.status = 'pending' THEN given.next_action END,
  remind_at = CASE WHEN stored.status = 'pending' THEN now() + interval '1 hour' ELSE stored.remind_at END`;

/** Applies what billing announces to the order. */
@Injectable()
export class OutcomesService {
  constructor(
    private readonly outbox: Outbox,
    private readonly config: OrderSettings,
  ) {}

  advance(tx: Transaction, id: string, status: OrderStatus, declineReason?: string): void {
    tx.updateLater(Order, { id, status, declineReason: declineReason ?? null }, ADVANCE);
  }

  waitForProvider(tx: Transaction, id: string): void {
    tx.updateLater(Order, { id, nextAction: null }, WAIT);
  }

  /** Billing decides whether the customer has left, since only it can tell if they paid in time. */
  waitForCustomer(tx: Transaction, id: string, nextAction: NextAction, since: Operation): void {
    tx.updateLater(Order, { id, nextAction }, WAIT);
    this.outbox.add(tx, {
      type: OrderActionExpired,
      operation: { ...since, id: deriveOperationId(since.id, 'expired') },
      payload: { orderId: id },
      notBefore: new Date(since.time.getTime() + this.config.PAYMENT_ACTION_TIMEOUT_MS),
    });
  }
}
