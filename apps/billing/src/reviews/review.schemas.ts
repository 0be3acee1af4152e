import type { EffectDecision } from '@app/effects';
import { MAX_PAGE_SIZE, oneOf, text, uuid } from '@app/service';
import { z } from 'zod';

const example = { action: 'lookup', reason: 'The provider reports that its search is fixed' };
const reason = text(500);

export const Decision = z
  .strictObject({
    action: oneOf(['lookup', 'approve', 'give_up', 'mark_paid', 'mark_refunded']).meta({
      description:
        'Look up again, approve an attempt under a new key, void and cancel, keep one of several charges, or record a refund that was made by hand',
    }),
    reason,
    chargeId: text(255).optional().meta({ description: 'For mark_paid: the charge to keep' }),
  })
  .refine(({ action, chargeId }) => (action === 'mark_paid') === (chargeId !== undefined), {
    path: ['chargeId'],
    error: 'Is required for mark_paid, and not allowed with another action',
  })
  .meta({ example });
export type Decision = z.output<typeof Decision>;

/** What each action is called for any kind of effect. */
export const EFFECT_ACTIONS: Record<Decision['action'], EffectDecision['action']> = {
  lookup: 'lookup',
  approve: 'approve',
  give_up: 'give_up',
  mark_paid: 'adopt',
  mark_refunded: 'dismiss',
};

export function paymentActionOf(effectAction: string): string | undefined {
  return Object.entries(EFFECT_ACTIONS).find(([, each]) => each === effectAction)?.[0];
}

/** What was settled by hand is recorded for one payment at a time. */
export const BulkDecision = z
  .strictObject({
    action: oneOf(['lookup', 'approve', 'give_up']),
    reason,
    paymentIds: z
      .array(uuid)
      .max(MAX_PAGE_SIZE)
      .optional()
      .meta({ description: 'By default, the oldest 500 in review' }),
  })
  .meta({ example });
export type BulkDecision = z.output<typeof BulkDecision>;

export const Resolved = z.object({
  paymentId: z.string(),
  operationId: z.string(),
  action: z.string(),
});
export type Resolved = z.output<typeof Resolved>;

export const BulkResolved = z.object({
  resolved: z.array(Resolved),
  refused: z.array(z.object({ paymentId: z.string(), detail: z.string() })),
});
export type BulkResolved = z.output<typeof BulkResolved>;
