import { defineEvent, text, type EventType } from '@app/events';
import { z } from 'zod';
import { amount, currency, customerId, nextAction, orderId } from './fields.js';
import { cancellation } from './order-events.js';

/** It holds no generated ID, so a restored billing service announces exactly the same outcome. */
const outcome = z.object({ orderId, customerId, amount, currency });
export type PaymentOutcome = z.output<typeof outcome>;

/** A void also names its charge, so that billing can apply it again after a restore. */
const voided = cancellation.partial().extend(outcome.shape);
export type PaymentVoided = z.output<typeof voided>;

const declined = outcome.extend({ reason: text(300).optional() });
export type PaymentDeclined = z.output<typeof declined>;

const actionRequired = outcome.extend({ nextAction });
export type PaymentActionRequired = z.output<typeof actionRequired>;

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
  declined.describe('The provider refused the charge'),
);
export const PaymentVoided = defineOutcome(
  'payment.voided',
  voided.describe('No charge was made. If the provider makes one all the same, it is refunded'),
);
export const PaymentRefunded = defineOutcome(
  'payment.refunded',
  outcome.describe('The charge was paid back in full'),
);
export const PaymentRefundFailed = defineOutcome(
  'payment.refund_failed',
  outcome.describe('A refund has failed after it succeeded. The customer is owed the money again'),
);
export const PaymentProcessing = defineOutcome(
  'payment.processing',
  outcome.describe('The provider has accepted the charge or refund, and will finish it later'),
);
export const PaymentActionRequired = defineOutcome(
  'payment.action_required',
  actionRequired.describe('The charge waits for the customer'),
);
