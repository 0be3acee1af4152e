import type { Answer, Receipt } from '@app/effects';
import { HOUR, SECOND } from '@app/service';
import { z } from 'zod';
import type { Transfer } from '../payments/transfer.js';

export interface Reply {
  status: number;
  body: unknown;
}

export const Movement = z.object({
  id: z.string().regex(/^[\w-]+$/),
  amount: z.int(),
  currency: z.string(),
  /** The charge that a refund pays back. */
  chargeId: z.string().nullish(),
  createdAt: z.iso.datetime({ offset: true }),
  status: z.enum(['succeeded', 'pending', 'requires_action', 'failed']).default('succeeded'),
  /** The effect that it was made for. */
  tag: z.string().nullish(),
  refunded: z.boolean().optional(),
  nextAction: z.looseObject({}).nullish(),
  failureReason: z.string().nullish(),
});

type Asked = Pick<Transfer, 'amount' | 'currency'> & { chargeId?: string };

export function toReceipt(movement: z.output<typeof Movement>, asked: Asked): Receipt {
  const { id, createdAt, amount, currency, chargeId, status, tag, refunded } = movement;
  if (asked.chargeId && chargeId && chargeId !== asked.chargeId) {
    return { id, createdAt, matches: false, unrelated: true };
  }
  return {
    id,
    createdAt,
    matches: amount === asked.amount && currency.toUpperCase() === asked.currency,
    reference: tag ?? undefined,
    pending: status !== 'succeeded' || undefined,
    undone: refunded || undefined,
  };
}

function toAnswer(movement: z.output<typeof Movement>, asked: Asked): Answer {
  const { id, status, nextAction, failureReason } = movement;
  if (status === 'succeeded') return { kind: 'succeeded', receipt: toReceipt(movement, asked) };
  if (status === 'failed') return { kind: 'declined', detail: failureReason ?? 'It has failed' };
  return { kind: 'accepted', id, data: nextAction ? { nextAction } : undefined };
}

/**
 * Says what a reply means, and throws if it leaves the outcome unknown. A fresh 500 may come
 * from a proxy. Only a lookup shows that the provider has stored it under the key.
 */
export function classify(
  { status, body }: Reply,
  asked: Asked,
  source: 'fresh' | 'stored',
): Answer {
  if (status === 200 || status === 201 || status === 202) {
    const { data } = Movement.safeParse(body);
    if (!data) throw new Error(`The provider answered ${status} with an unreadable body`);
    return toAnswer(data, asked);
  }
  const said = z.object({ detail: z.string() }).safeParse(body).data?.detail;
  const detail = `The provider answered ${status}${said ? `: ${said}` : ''}`;
  if (status === 402) return { kind: 'declined', detail: said ?? detail };
  if (status === 400 || status === 422) return { kind: 'rejected', detail };
  if (status === 409) return { kind: 'running' };
  if (status === 410 || (status >= 500 && source === 'stored')) return { kind: 'spent', detail };
  throw new Error(detail);
}

/** `Retry-After` holds seconds or a date. */
export function retryAfterMs(header: string | string[] | undefined): number {
  const ms = Number(header) * SECOND || Date.parse(String(header)) - Date.now();
  return ms > 0 ? Math.min(ms, HOUR) : 0;
}
