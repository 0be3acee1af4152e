import { OrderActionExpired, OrderCancelled, OrderPlaced, OrderUnanswered } from '@app/contracts';
import type { Transaction } from '@app/database';
import { effectRow } from '@app/effects';
import type { Operation } from '@app/events';
import { Inbox } from '@app/inbox';
import { Controller } from '@nestjs/common';
import { AnnouncementsService } from './announcements.service.js';
import { CHARGE_SCOPE, intent, PaymentsService } from './payments.service.js';

@Controller()
export class OrderEventsController {
  constructor(
    private readonly payments: PaymentsService,
    private readonly announcements: AnnouncementsService,
  ) {}

  @Inbox(OrderPlaced, { scope: CHARGE_SCOPE, intent, sharedTransaction: true })
  placed(event: OrderPlaced, tx: Transaction, operation: Operation): { paymentId: string } {
    return this.payments.charge(tx, event, operation);
  }

  @Inbox(OrderCancelled, {
    scope: 'billing.cancel',
    intent,
    sharedTransaction: true,
    locks: (event) => effectRow('charge', event.chargeOperationId),
  })
  cancelled(event: OrderCancelled, tx: Transaction, operation: Operation): Promise<void> {
    return this.payments.cancel(tx, event, operation);
  }

  @Inbox(OrderActionExpired, { scope: 'billing.expire', intent: (event) => event.orderId })
  actionExpired(event: OrderActionExpired, tx: Transaction, operation: Operation): Promise<void> {
    return this.payments.expireAction(tx, event.orderId, operation);
  }

  @Inbox(OrderUnanswered, {
    scope: 'billing.answer',
    intent: (event) => event.orderId,
    sharedTransaction: true,
  })
  unanswered({ orderId }: OrderUnanswered, tx: Transaction): Promise<void> {
    return this.announcements.announceAgain(tx, orderId);
  }
}
