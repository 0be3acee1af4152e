import { OrderCancelled, OrderPlaced } from '@app/contracts';
import type { Transaction } from '@app/database';
import type { Operation } from '@app/events';
import { Inbox } from '@app/inbox';
import { Controller } from '@nestjs/common';
import { CHARGE_SCOPE, intent, PaymentsService } from './payments.service.js';

@Controller()
export class OrderEventsController {
  constructor(private readonly payments: PaymentsService) {}

  @Inbox(OrderPlaced, { scope: CHARGE_SCOPE, intent })
  placed(event: OrderPlaced, tx: Transaction, operation: Operation): { paymentId: string } {
    return this.payments.charge(tx, event, operation);
  }

  @Inbox(OrderCancelled, { scope: 'billing.cancel', intent })
  cancelled(event: OrderCancelled, tx: Transaction, operation: Operation): Promise<void> {
    return this.payments.cancel(tx, event, operation);
  }
}
