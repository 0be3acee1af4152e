import { defineEvent, operationId } from '@app/events';
import { z } from 'zod';
import { amount, currency, customerId, orderId, paymentMethod } from './fields.js';

const charge = z.object({ orderId, customerId, amount, currency, paymentMethod });

export const OrderPlaced = defineEvent({
  type: 'order.placed',
  aggregate: 'orders',
  key: (event) => event.orderId,
  schema: charge.describe('An order was accepted, and is to be charged once'),
});
export type OrderPlaced = z.output<typeof OrderPlaced.schema>;

export const OrderCancelled = defineEvent({
  type: 'order.cancelled',
  aggregate: 'orders',
  key: (event) => event.orderId,
  schema: charge
    .extend({
      chargeOperationId: operationId,
      chargeOperationTime: z.iso.datetime({ offset: true }),
    })
    .describe(
      'An order is not to be charged, or to be refunded. It repeats the charge, which may not have arrived',
    ),
});
export type OrderCancelled = z.output<typeof OrderCancelled.schema>;
