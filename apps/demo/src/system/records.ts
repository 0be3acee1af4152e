import type { OrderView } from '@app/audit';
import { OrderPlaced, PaymentSucceeded } from '@app/contracts';
import { topicOf } from '@app/events';
import type { Message } from 'kafkajs';
import { randomUUID } from 'node:crypto';

export const ORDER_EVENTS = topicOf(OrderPlaced);
export const PAYMENT_EVENTS = topicOf(PaymentSucceeded);

function headersFor(operationId: string, operationTime: string): Message['headers'] {
  return {
    ce_specversion: '1.0',
    ce_id: randomUUID(),
    ce_type: OrderPlaced.type,
    ce_source: '/demo',
    ce_operationid: operationId,
    ce_operationtime: operationTime,
    'content-type': 'application/json',
  };
}

/** An order's `order.placed` as another producer would write it: under a new event ID. */
export function placedAgain(order: OrderView): Message {
  const { id: orderId, customerId, total: amount, currency, paymentMethod } = order;
  const payload: OrderPlaced = { orderId, customerId, amount, currency, paymentMethod };
  const headers = headersFor(order.operationId, order.createdAt);
  return { key: orderId, value: JSON.stringify(payload), headers };
}

/** An `order.placed` whose JSON breaks off. */
export function poison(operationId: string): Message {
  const headers = headersFor(operationId, new Date().toISOString());
  return { key: operationId, value: '{"orderId":"cut sho', headers };
}
