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
});

type Asked = Pick<Transfer, 'amount' | 'currency'> & { chargeId?: string };

export function toReceipt(
  { id, createdAt, amount, currency, chargeId }: z.output<typeof Movement>,
  asked: Asked,
): Receipt {
  if (asked.chargeId && chargeId && chargeId !== asked.chargeId) {
    return { id, createdAt, matches: false, unrelated: true };
  }
  return {
    id,
    createdAt,
    matches: amount === asked.amount && currency.toUpperCase() === asked.currency,
  };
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
  if (status === 200 || status === 201) {
    const { data } = Movement.safeParse(body);
    if (!data) throw new Error(`The provider answered ${status} with an unreadable body`);
    return { kind: 'succeeded', receipt: toReceipt(data, asked) };
  }
  const said = z.object({ detail: z.string() }).safeParse(body).data?.detail;
  const detail = `The provider answered ${status}${said ? `: ${said}` : ''}`;
  if (status === 402) return { kind: 'declined', detail };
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
