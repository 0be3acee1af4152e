import { defineEvent, operationId } from '@app/events';
import { z } from 'zod';
import { amount, currency, customerId, item, orderId, paymentMethod } from './fields.js';

const charge = z.object({ orderId, customerId, amount, currency, paymentMethod });

export const OrderPlaced = defineEvent({
  type: 'order.placed',
  aggregate: 'orders',
  key: (event) => event.orderId,
  schema: charge
    .extend({
      items: z.array(item).optional().catch(undefined).meta({
        description: 'With these, the order service can rebuild an order that its database lost',
      }),
    })
    .describe('An order was accepted, and is to be charged once'),
});
export type OrderPlaced = z.output<typeof OrderPlaced.schema>;

/** All that billing needs in order to void a charge whose `order.placed` it has not seen. */
export const cancellation = charge.extend({
  chargeOperationId: operationId,
  chargeOperationTime: z.iso.datetime({ offset: true }),
});

export const OrderCancelled = defineEvent({
  type: 'order.cancelled',
  aggregate: 'orders',
  key: (event) => event.orderId,
  schema: cancellation.describe(
    'An order is not to be charged, or to be refunded. It repeats the charge, which may not have arrived',
  ),
});
export type OrderCancelled = z.output<typeof OrderCancelled.schema>;

export const OrderUnanswered = defineEvent({
  type: 'order.unanswered',
  aggregate: 'orders',
  key: (event) => event.orderId,
  schema: z
    .object({ orderId })
    .describe('An order still waits for its outcome. If there is one, it is to be announced again'),
});
export type OrderUnanswered = z.output<typeof OrderUnanswered.schema>;

export const OrderActionExpired = defineEvent({
  type: 'order.action_expired',
  aggregate: 'orders',
  key: (event) => event.orderId,
  schema: z
    .object({ orderId })
    .describe('Scheduled. If the charge still waits for the customer by then, it is to be voided'),
});
export type OrderActionExpired = z.output<typeof OrderActionExpired.schema>;
