import { OrderCancelled, OrderPlaced } from '@app/contracts';
import type { Transaction } from '@app/database';
import { Outbox } from '@app/outbox';
import { Problem } from '@app/service';
import { Injectable, Logger } from '@nestjs/common';
import { uuidv7 } from 'uuidv7';
import { Order } from './order.entity.js';
import { totalOf, type NewOrder } from './order.schemas.js';

/** Each change to an order commits together with the event that tells billing of it. */
@Injectable()
export class Orders {
  private readonly logger = new Logger(Orders.name);

  constructor(private readonly outbox: Outbox) {}

  place(tx: Transaction, wanted: NewOrder, traceparent: string | undefined): Order {
    const operation = { id: uuidv7(), time: new Date(), traceparent };
    const order: Order = {
      id: uuidv7(),
      operationId: operation.id,
      status: 'pending',
      total: totalOf(wanted.items),
      ...wanted,
      createdAt: operation.time,
    };
    tx.insertLater(Order, order);
    this.outbox.add(tx, { type: OrderPlaced, operation, payload: chargeFor(order) });
    tx.afterCommit(() =>
      this.logger.log('Placed', { operationId: operation.id, orderId: order.id }),
    );
    return order;
  }

  async cancel(tx: Transaction, id: string, traceparent: string | undefined): Promise<Order> {
    const order = await tx.manager.findOne(Order, {
      where: { id },
      lock: { mode: 'pessimistic_write' },
    });
    if (!order) throw new Problem(404, 'id: No such order');
    if (order.status === 'declined')
      throw new Problem(409, 'The order was declined: there is nothing to cancel');
    if (order.status === 'cancelled') return order;

    const operation = { id: uuidv7(), time: new Date(), traceparent };
    tx.updateLater(Order, { id, status: 'cancelling' });
    this.outbox.add(tx, {
      type: OrderCancelled,
      operation,
      payload: {
        ...chargeFor(order),
        chargeOperationId: order.operationId,
        chargeOperationTime: order.createdAt.toISOString(),
      },
    });
    tx.afterCommit(() => this.logger.log('Cancelling', { operationId: operation.id, orderId: id }));
    return { ...order, status: 'cancelling' };
  }
}

function chargeFor({ id, customerId, total, currency, paymentMethod }: Order): OrderPlaced {
  return { orderId: id, customerId, amount: total, currency, paymentMethod };
}
