import { identifier, text } from '@app/events';
import { z } from 'zod';

// Every service takes its limits from here, so none can refuse an order that another accepted.

export const MAX_AMOUNT = 999_999_999_999;

export const amount = z
  .int()
  .min(1)
  .max(MAX_AMOUNT)
  .meta({ description: "In the currency's minor unit" });

export const currency = z
  .string()
  .regex(/^[A-Za-z]{3}$/, 'Expected an ISO 4217 code, such as EUR')
  .toUpperCase();

export const orderId = identifier(128);
/** It is stored as it was given. It is also a path segment, which cannot be `.` or `..`. */
export const customerId = text(128).refine(
  (id) => id !== '.' && id !== '..',
  'Must not be . or ..',
);
export const paymentMethod = text(128);

/** What the customer must do, in the provider's own terms. It may hold a secret: never log it. */
export const nextAction = z.record(z.string(), z.unknown());
export type NextAction = z.output<typeof nextAction>;

export const item = z.object({
  sku: text(128),
  quantity: z.int().min(1).max(1_000_000),
  unitPrice: z.int().min(0).max(MAX_AMOUNT).meta({ description: "In the currency's minor unit" }),
});
