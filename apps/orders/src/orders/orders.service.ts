import { OrderCancelled, OrderPlaced } from '@app/contracts';
import { Database, paginate, type Transaction } from '@app/database';
import { spellingsOf, type Operation } from '@app/events';
import { Outbox, Recover } from '@app/outbox';
import { Problem, type Page } from '@app/service';
import { Injectable, Logger } from '@nestjs/common';
import { In } from 'typeorm';
import { uuidv7 } from 'uuidv7';
import { Order } from './order.entity.js';
import { cancelledEvent, placedEvent } from './order.events.js';
import { totalOf, type NewOrder, type OrderQuery } from './order.schemas.js';
import { OrderSettings } from './order.settings.js';

/** Each change to an order commits together with the event that tells billing of it. */
@Injectable()
export class OrdersService {
  private readonly logger = new Logger('Orders');

  constructor(
    private readonly outbox: Outbox,
    private readonly database: Database,
    private readonly config: OrderSettings,
  ) {}

  place(tx: Transaction, wanted: NewOrder, traceparent: string | undefined): Order {
    const operation = { id: uuidv7(), time: new Date(), traceparent };
    const order = this.insert(tx, uuidv7(), totalOf(wanted.items), wanted, operation);
    this.outbox.add(tx, placedEvent(order, traceparent));
    tx.afterCommit(() =>
      this.logger.log('Placed', { operationId: operation.id, orderId: order.id }),
    );
    return order;
  }

  /** A cancellation is always sent, even a second one: billing refunds whatever it finds. */
  async cancel(tx: Transaction, id: string, traceparent: string | undefined): Promise<Order> {
    const order = await this.markCancelling(tx, id, new Date());
    const event = cancelledEvent(order, traceparent);
    this.outbox.add(tx, event);
    tx.afterCommit(() =>
      this.logger.log('Cancelling', { operationId: event.operation.id, orderId: id }),
    );
    return order;
  }

  @Recover(OrderPlaced)
  recoverOrder(event: OrderPlaced, tx: Transaction, operation: Operation): Order {
    const { orderId, amount, items = [], ...rest } = event;
    return this.insert(tx, orderId, amount, { ...rest, items }, operation);
  }

  @Recover(OrderCancelled)
  recoverCancellation(event: OrderCancelled, tx: Transaction, { time }: Operation): Promise<Order> {
    return this.markCancelling(tx, event.orderId, time);
  }

  async read(id: string): Promise<Order> {
    return found(await this.database.read((manager) => manager.findOneBy(Order, { id })));
  }

  list({ customerId, ...query }: OrderQuery): Promise<Page<Order>> {
    const filters = { ...query, customerId: customerId && In(spellingsOf(customerId)) };
    return this.database.read((manager) => paginate(manager, Order, filters));
  }

  private insert(
    tx: Transaction,
    id: string,
    total: number,
    wanted: NewOrder,
    operation: Operation,
  ): Order {
    const order: Order = {
      id,
      operationId: operation.id,
      status: 'pending',
      total,
      ...wanted,
      createdAt: operation.time,
      nextAction: null,
      declineReason: null,
    };
    tx.insertLater(Order, { ...order, remindAt: this.firstReminder() });
    return order;
  }

  private async markCancelling(tx: Transaction, id: string, time: Date): Promise<Order> {
    const order = found(await tx.lock(Order, id));
    if (order.status === 'declined') {
      throw new Problem(409, 'The order was declined: there is nothing to cancel');
    }
    if (order.status === 'cancelling' || order.status === 'cancelled') return order;
    const status = 'cancelling';
    tx.updateLater(Order, {
      id,
      status,
      nextAction: null,
      cancelledAt: time,
      remindAt: this.firstReminder(),
      reminders: 0,
    });
    return { ...order, status, nextAction: null };
  }

  private firstReminder(): Date {
    return new Date(Date.now() + this.config.REMINDER_AFTER_MS);
  }
}

function found(order: Order | null | undefined): Order {
  if (!order) throw new Problem(404, 'id: No such order');
  return order;
}
