import { timestamp } from '@app/service';
import { z } from 'zod';

/**
 * `retrying`: its handler has failed. `behind`: an earlier message of its key is waiting.
 * `scheduled`: it is only waiting for its time.
 */
export const WAITING_REASONS = ['retrying', 'behind', 'scheduled'] as const;
export type WaitingReason = (typeof WAITING_REASONS)[number];

export const WaitingMessageView = z.object({
  id: z.string(),
  reason: z.enum(WAITING_REASONS),
  type: z.string(),
  operationId: z.string(),
  orderingKey: z.string().nullable(),
  failures: z.int(),
  error: z.string().nullable(),
  failingSince: timestamp.nullable(),
  dueAt: timestamp.nullable().meta({ description: 'The next attempt' }),
  createdAt: timestamp,
});
export type WaitingMessageView = z.output<typeof WaitingMessageView>;
