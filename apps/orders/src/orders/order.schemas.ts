import {
  currency,
  customerId,
  item,
  MAX_AMOUNT,
  nextAction,
  ORDER_STATUSES,
  paymentMethod,
} from '@app/contracts';
import { oneOf, PageQuery, timestamp } from '@app/service';
import { z } from 'zod';

const currencyNames = new Intl.DisplayNames('en', { type: 'currency', fallback: 'none' });
const commonCurrencies = new Set(Intl.supportedValuesOf('currency'));

export function totalOf(items: z.output<typeof item>[]): number {
  return items.reduce((sum, { quantity, unitPrice }) => sum + quantity * unitPrice, 0);
}

export const NewOrder = z
  .object({
    customerId,
    currency: currency.refine(
      (code) => commonCurrencies.has(code) || (/^[A-Z]{3}$/.test(code) && currencyNames.of(code)),
      'Is not an ISO 4217 code',
    ),
    paymentMethod,
    items: z
      .array(item)
      .min(1)
      .max(100)
      .refine((items) => totalOf(items) >= 1 && totalOf(items) <= MAX_AMOUNT, {
        error: `The total must be from 1 to ${MAX_AMOUNT}`,
        when: ({ issues }) => issues.length === 0,
      }),
  })
  .meta({
    example: {
      customerId: 'cus_1',
      currency: 'EUR',
      paymentMethod: 'pm_ok',
      items: [{ sku: 'book', quantity: 2, unitPrice: 1250 }],
    },
  });
export type NewOrder = z.output<typeof NewOrder>;

export const OrderQuery = PageQuery.extend({
  status: oneOf(ORDER_STATUSES).optional(),
  customerId: customerId.optional(),
});
export type OrderQuery = z.output<typeof OrderQuery>;

export const OrderView = z.object({
  id: z.string(),
  operationId: z.string(),
  status: z.enum(ORDER_STATUSES),
  total: z.int(),
  currency: z.string(),
  customerId: z.string(),
  paymentMethod: z.string(),
  items: z.array(item),
  createdAt: timestamp,
  nextAction: nextAction
    .nullish()
    .meta({ description: 'What the customer must do in order to pay' }),
  declineReason: z.string().nullish(),
});
