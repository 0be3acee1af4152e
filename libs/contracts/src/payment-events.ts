import { defineEvent, type EventType } from '@app/events';
import { z } from 'zod';
import { amount, currency, customerId, orderId } from './fields.js';

/** It holds no generated ID, so a restored billing service repeats it to the letter. */
const outcome = z.object({ orderId, customerId, amount, currency });
export type PaymentOutcome = z.output<typeof outcome>;

function defineOutcome(type: string, description: string): EventType<PaymentOutcome> {
  return defineEvent({
    type,
    aggregate: 'payments',
    key: (event) => event.orderId,
    schema: outcome.describe(description),
  });
}

export const PaymentSucceeded = defineOutcome('payment.succeeded', 'The customer was charged');
export const PaymentDeclined = defineOutcome('payment.declined', 'The provider refused the charge');
export const PaymentVoided = defineOutcome(
  'payment.voided',
  'No charge was made, and none will be',
);
export const PaymentRefunded = defineOutcome(
  'payment.refunded',
  'The charge was paid back in full',
);
