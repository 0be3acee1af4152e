import {
  OrderCancelled,
  PaymentActionRequired,
  PaymentProcessing,
  PaymentRefunded,
  PaymentSucceeded,
  PaymentVoided,
  type OrderPlaced,
  type PaymentOutcome,
} from '@app/contracts';
import type { Transaction } from '@app/database';
import { EffectsService, type LockedEffect } from '@app/effects';
import type { Operation } from '@app/events';
import { InboxService, NonRetryableError } from '@app/inbox';
import { Recover } from '@app/outbox';
import { Injectable } from '@nestjs/common';
import { uuidv7 } from 'uuidv7';
import { LedgerEntry } from '../ledger/ledger-entry.entity.js';
import { Payment } from './payment.entity.js';
import { nextActionOf } from './payment-state.js';
import type { Transfer } from './transfer.js';

export const CHARGE_SCOPE = 'billing.charge';

/** The fields that two events for one operation must agree on. */
export function intent(order: OrderPlaced): unknown {
  return [order.orderId, order.customerId, order.amount, order.currency, order.paymentMethod];
}

/** Starts and cancels payments. `SettlementService` ends them. */
@Injectable()
export class PaymentsService {
  constructor(
    private readonly effects: EffectsService<Transfer>,
    private readonly inbox: InboxService,
  ) {}

  /** Invoices the order and records the charge to be made. The provider is called after the commit. */
  charge(tx: Transaction, order: OrderPlaced, operation: Operation): { paymentId: string } {
    const { orderId, customerId, amount, currency, paymentMethod } = order;
    const id = uuidv7();
    tx.insertLater(LedgerEntry, { customerId, orderId, currency, invoiced: amount, paid: 0 });
    tx.insertLater(Payment, {
      id,
      orderId,
      operationId: operation.id,
      customerId,
      amount,
      currency,
      status: 'pending',
    });
    this.effects.start(tx, operation, {
      kind: 'charge',
      paymentId: id,
      orderId,
      customerId,
      amount,
      currency,
      paymentMethod,
    });
    return { paymentId: id };
  }

  /** Voids the payment, or refunds it if a charge exists. A voided payment is checked again. */
  async cancel(tx: Transaction, order: OrderCancelled, operation: Operation): Promise<void> {
    const charge = await this.effects.lock(tx, 'charge', order.chargeOperationId);
    if (charge?.request.orderId === order.orderId)
      return this.effects.cancel(tx, charge, operation);
    // The order has not arrived, or another operation has charged it.
    const payment = await tx.manager.findOneBy(Payment, { orderId: order.orderId });
    if (!payment) await this.applyMissingOrder(tx, order);
    await this.cancelCharge(tx, payment?.operationId ?? order.chargeOperationId, operation);
  }

  /** The customer's time is up. A charge that they have completed meanwhile stands. */
  async expireAction(tx: Transaction, orderId: string, operation: Operation): Promise<void> {
    const payment = await tx.manager.findOneBy(Payment, { orderId });
    const charge = payment && (await this.effects.lock(tx, 'charge', payment.operationId));
    const isProcessing = charge?.accepted && !nextActionOf(charge);
    if (charge && !isProcessing) await this.effects.withdraw(tx, charge, operation);
  }

  // An operator's decision is in no event that billing consumes. After a restore, these
  // methods bring it back from the outcome that it led to.

  @Recover(PaymentVoided)
  async recoverVoid(event: PaymentVoided, tx: Transaction, operation: Operation): Promise<void> {
    const { data: order } = OrderCancelled.schema.safeParse(event);
    await (order ? this.cancel(tx, order, operation) : this.recoverRefund(event, tx, operation));
  }

  @Recover(PaymentRefunded)
  async recoverRefund(event: PaymentOutcome, tx: Transaction, by: Operation): Promise<void> {
    const effect = await this.lockInReview(tx, event);
    if (effect?.request.kind === 'charge') await this.cancelCharge(tx, effect.operationId, by);
    else if (effect) await this.effects.recheck(tx, effect, by);
  }

  @Recover(PaymentSucceeded)
  async recoverCharge(event: PaymentOutcome, tx: Transaction, by: Operation): Promise<void> {
    const effect = await this.lockInReview(tx, event);
    if (effect) await this.effects.recheck(tx, effect, by);
  }

  @Recover(PaymentProcessing)
  recoverProcessing(event: PaymentOutcome, tx: Transaction, by: Operation): Promise<void> {
    return this.recoverCharge(event, tx, by);
  }

  @Recover(PaymentActionRequired)
  recoverAction(event: PaymentOutcome, tx: Transaction, by: Operation): Promise<void> {
    return this.recoverCharge(event, tx, by);
  }

  private async lockInReview(
    tx: Transaction,
    { orderId }: PaymentOutcome,
  ): Promise<LockedEffect | undefined> {
    const payment = await tx.manager.findOneBy(Payment, { orderId, status: 'needs_review' });
    if (!payment) return undefined;
    const charge = await this.effects.lock(tx, 'charge', payment.operationId);
    const refund = await this.effects.lock(tx, 'refund', payment.operationId);
    return [charge, refund].find((effect) => effect?.status === 'review');
  }

  private async cancelCharge(tx: Transaction, operationId: string, by: Operation): Promise<void> {
    const exists = await this.effects.undo(tx, 'charge', operationId, by);
    if (!exists) throw new Error(`Operation ${operationId} has no charge`);
  }

  /**
   * The cancellation came before `order.placed`, which is parked or was lost in a restore. The
   * order is applied here and cancelled in the same transaction, so its event will be a replay.
   */
  private async applyMissingOrder(tx: Transaction, cancelled: OrderCancelled): Promise<void> {
    const { chargeOperationId: id, chargeOperationTime, ...order } = cancelled;
    const time = new Date(chargeOperationTime);
    const { kind } = await this.inbox.applyIn(tx, {
      scope: CHARGE_SCOPE,
      operationId: id,
      operationTime: time,
      intent: intent(order),
      evenIfExpired: true,
      work: () => this.charge(tx, order, { id, time }),
    });
    if (kind === 'conflict') {
      throw new NonRetryableError(`Operation ${id} charged something else`, { reason: kind });
    }
  }
}
