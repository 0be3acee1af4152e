import { amount, currency, paymentMethod } from '@app/contracts';
import { text, timestamp, uuid } from '@app/service';
import { z } from 'zod';

export const KEY = /^[!-~]{1,64}$/;
export const key = z.string().regex(KEY, 'Must be 1 to 64 printable ASCII characters');
export const reference = text(128);

const tag = text(512).optional().meta({ description: 'It comes back in searches and events' });

export const NewCharge = z.object({ amount, currency, paymentMethod, reference, tag }).meta({
  example: { amount: 2500, currency: 'EUR', paymentMethod: 'pm_ok', reference: 'order-1' },
});
export type NewCharge = z.output<typeof NewCharge>;

export const NewRefund = z.object({ chargeId: uuid, reference, tag });
export type NewRefund = z.output<typeof NewRefund>;

export const ByReference = z.strictObject({ reference: reference.meta({ example: 'order-1' }) });

export const MovementView = z.object({
  id: z.string(),
  kind: z.enum(['charge', 'refund']),
  amount: z.int(),
  currency: z.string(),
  reference: z.string(),
  chargeId: z.string().nullable(),
  createdAt: timestamp,
  status: z.enum(['succeeded', 'pending', 'requires_action', 'failed']),
  tag: z.string().nullable(),
  failureReason: z.string().nullable(),
  refunded: z.boolean().optional(),
  nextAction: z.object({ type: z.literal('authenticate'), path: z.string() }).optional(),
});

export const EventQuery = z.strictObject({
  after: uuid.optional().meta({ description: 'The ID of the last event that was read' }),
  reference: reference.optional(),
});
export type EventQuery = z.output<typeof EventQuery>;

export const EventList = z.object({
  items: z.array(
    z.object({ id: z.string(), type: z.string(), reference: z.string(), data: MovementView }),
  ),
  hasMore: z.boolean(),
});

export const StoredView = z.object({ closed: z.boolean(), status: z.int(), body: z.unknown() });
export type StoredView = z.output<typeof StoredView>;

export const ContractView = z.object({ keyRetentionMs: z.int(), lookupLagMs: z.int() });
