import { defineEvent, type EventType } from '@app/events';
import { z } from 'zod';
import { amount, currency, customerId, orderId } from './fields.js';
import { cancellation } from './order-events.js';

/** It holds no generated ID, so a restored billing service announces exactly the same outcome. */
const outcome = z.object({ orderId, customerId, amount, currency });
export type PaymentOutcome = z.output<typeof outcome>;

/** A void also names its charge, so that billing can apply it again after a restore. */
const voided = cancellation.partial().extend(outcome.shape);
export type PaymentVoided = z.output<typeof voided>;

function defineOutcome<Payload extends PaymentOutcome>(
  type: string,
  schema: z.ZodType<Payload, Payload>,
): EventType<Payload, Payload> {
  return defineEvent({ type, aggregate: 'payments', key: (event) => event.orderId, schema });
}

export const PaymentSucceeded = defineOutcome(
  'payment.succeeded',
  outcome.describe('The customer was charged'),
);
export const PaymentDeclined = defineOutcome(
  'payment.declined',
  outcome.describe('The provider refused the charge'),
);
export const PaymentVoided = defineOutcome(
  'payment.voided',
  voided.describe('No charge was made, and none will be'),
);
export const PaymentRefunded = defineOutcome(
  'payment.refunded',
  outcome.describe('The charge was paid back in full'),
);
