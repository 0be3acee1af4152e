import { OrderCancelled, OrderPlaced } from '@app/contracts';
import type { Transaction } from '@app/database';
import { Effects } from '@app/effects';
import type { Operation } from '@app/events';
import { Inbox, InboxService, Refusal } from '@app/inbox';
import { Controller } from '@nestjs/common';
import { uuidv7 } from 'uuidv7';
import { LedgerEntry } from '../ledger/ledger-entry.entity.js';
import { Payment } from './payment.entity.js';
import type { Transfer } from './transfer.js';

const CHARGE = 'billing.charge';

function intent(event: OrderPlaced): unknown {
  return [event.orderId, event.customerId, event.amount, event.currency, event.paymentMethod];
}

@Controller()
export class OrderEvents {
  constructor(
    private readonly effects: Effects<Transfer>,
    private readonly inbox: InboxService,
  ) {}

  /** Invoices the order and records the charge to be made. The provider is called after the commit. */
  @Inbox(OrderPlaced, { scope: CHARGE, intent })
  charge(event: OrderPlaced, tx: Transaction, operation: Operation): { paymentId: string } {
    const { orderId, customerId, amount, currency } = event;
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
    this.effects.start(tx, operation, { kind: 'charge', paymentId: id, ...event });
    return { paymentId: id };
  }

  @Inbox(OrderCancelled, { scope: 'billing.cancel', intent })
  async cancel(event: OrderCancelled, tx: Transaction, operation: Operation): Promise<void> {
    const payment = await tx.manager.findOneBy(Payment, { orderId: event.orderId });
    if (!payment) await this.chargeFirst(event, tx);
    await this.effects.steer(
      tx,
      'charge',
      payment?.operationId ?? event.chargeOperationId,
      'abort',
      operation,
    );
  }

  /**
   * The cancellation has overtaken `order.placed`, which is parked or was lost with a backup.
   * Applying it now, in the transaction that aborts it, makes its arrival a replay.
   */
  private async chargeFirst(event: OrderCancelled, tx: Transaction): Promise<void> {
    const { chargeOperationId: id, chargeOperationTime, ...placed } = event;
    const time = new Date(chargeOperationTime);
    const { kind } = await this.inbox.applyIn(tx, {
      scope: CHARGE,
      operationId: id,
      operationTime: time,
      intent: intent(placed),
      evenIfExpired: true,
      work: () => this.charge(placed, tx, { id, time }),
    });
    if (kind === 'conflict') throw new Refusal(kind, `Operation ${id} charged something else`);
  }
}
