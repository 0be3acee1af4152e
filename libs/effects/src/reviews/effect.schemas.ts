import { oneOf, PageQuery, text, timestamp } from '@app/service';
import { z } from 'zod';
import { EFFECT_STATUSES } from '../effect.entity.js';

export const effectIdParameter = text(512);

export const EffectQuery = PageQuery.extend({
  cursor: effectIdParameter.optional().meta({ description: 'The `nextCursor` of the page before' }),
  status: oneOf(EFFECT_STATUSES).optional(),
  kind: text(128).optional(),
});
export type EffectQuery = z.output<typeof EffectQuery>;

export const EffectDecision = z
  .strictObject({
    action: oneOf(['lookup', 'approve', 'give_up', 'adopt', 'dismiss']).meta({
      description:
        'Look up again, approve an attempt under a new key, cancel, keep one of several receipts, or record that it was settled by hand',
    }),
    reason: text(500),
    receiptId: text(255).optional().meta({ description: 'For adopt: the receipt to keep' }),
  })
  .refine(({ action, receiptId }) => (action === 'adopt') === (receiptId !== undefined), {
    path: ['receiptId'],
    error: 'Is required for adopt, and not allowed with another action',
  })
  .meta({ example: { action: 'lookup', reason: 'The provider reports that its search is fixed' } });
export type EffectDecision = z.output<typeof EffectDecision>;

export const AttemptView = z.object({
  generation: z.int(),
  at: timestamp,
  calls: z.array(z.string()),
  outcome: z.string(),
  detail: z.string().optional(),
});

const ReceiptView = z.looseObject({ id: z.string() });

/** Without the adapter's state and an acceptance's data, which may hold secrets. */
export const EffectView = z.object({
  id: z.string(),
  operationId: z.string(),
  request: z.looseObject({ kind: z.string() }),
  status: z.enum(EFFECT_STATUSES),
  goal: z.string(),
  undoes: z.enum(['receipt', 'surplus']).nullable(),
  accepted: z.object({ id: z.string() }).nullable(),
  receipt: ReceiptView.nullable(),
  surplus: z.array(ReceiptView),
  reversed: z.array(z.string()),
  attempts: z.array(AttemptView),
  decisions: z.array(z.looseObject({ at: timestamp, action: z.string(), reason: z.string() })),
});
export type EffectView = z.output<typeof EffectView>;

export const Decided = z.object({ operationId: z.string() });
export type Decided = z.output<typeof Decided>;
