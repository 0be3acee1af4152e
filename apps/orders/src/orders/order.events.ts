import { OrderCancelled, OrderPlaced } from '@app/contracts';
import type { NewEvent } from '@app/outbox';
import { uuidv7 } from 'uuidv7';
import type { Order } from './order.entity.js';

function chargeFor({ id, customerId, total, currency, paymentMethod }: Order): OrderPlaced {
  return { orderId: id, customerId, amount: total, currency, paymentMethod };
}

/** However often it is published, it is one operation, so the order is charged once. */
export function placedEvent(order: Order, traceparent?: string): NewEvent<OrderPlaced> {
  return {
    type: OrderPlaced,
    operation: { id: order.operationId, time: order.createdAt, traceparent },
    payload: { ...chargeFor(order), items: order.items },
  };
}

/** Each one is a new operation, so billing looks at the payment again. */
export function cancelledEvent(order: Order, traceparent?: string): NewEvent<OrderCancelled> {
  return {
    type: OrderCancelled,
    operation: { id: uuidv7(), time: new Date(), traceparent },
    payload: {
      ...chargeFor(order),
      chargeOperationId: order.operationId,
      chargeOperationTime: order.createdAt.toISOString(),
    },
  };
}
