import type { KafkaMessage, Message } from 'kafkajs';
import { z } from 'zod';

/** What it needs of an `order.placed`. */
const Order = z.object({
  orderId: z.string().max(128),
  customerId: z.string().max(128),
  amount: z.int(),
  currency: z.string().regex(/^[A-Za-z]{3}$/),
  // Readers still need it: one operation can be several inputs, and so several outputs.
  operationId: z.string().max(128),
});

/** Adds a readable amount to an `order.placed`. It has no effect, so it can safely run twice. */
export function enrich(partition: number, { offset, headers, value }: KafkaMessage): Message[] {
  if (headers?.ce_type?.toString() !== 'order.placed') return [];
  try {
    const payload = JSON.parse(String(value)) as object;
    const order = Order.parse({ ...payload, operationId: headers.ce_operationid?.toString() });
    const money = new Intl.NumberFormat('en', { style: 'currency', currency: order.currency });
    const digits = money.resolvedOptions().maximumFractionDigits ?? 2;
    const displayAmount = money.format(order.amount / 10 ** digits);
    const output = { ...order, displayAmount, input: { partition, offset } };
    return [{ key: order.orderId, value: JSON.stringify(output) }];
  } catch (error) {
    const cause = error instanceof z.ZodError ? z.prettifyError(error) : String(error);
    console.warn(`Passing over offset ${offset} of partition ${partition}: ${cause}`);
    return [];
  }
}
