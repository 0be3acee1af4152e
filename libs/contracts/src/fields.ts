import { text } from '@app/service';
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

export const orderId = text(128);
/** It is also a path segment, and a URL cannot hold these two as one. */
export const customerId = text(128).refine(
  (id) => id !== '.' && id !== '..',
  'Must not be . or ..',
);
export const paymentMethod = text(128);
