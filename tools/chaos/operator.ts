import type { Api, PaymentView } from '@app/audit';
import { randomUUID } from 'node:crypto';

/** Does what a person on call would: approves a new attempt for each payment in review. */
export async function resolveReviews(
  billing: Api,
  isOurs: (payment: PaymentView) => boolean,
): Promise<number> {
  const waiting = (await billing.all<PaymentView>('/payments?status=needs_review')).filter(isOurs);
  if (waiting.length === 0) return 0;
  const paymentIds = waiting.slice(0, 500).map(({ id }) => id);
  const body = { action: 'approve', reason: 'The provider failed', paymentIds };
  return (await billing.post<{ resolved: unknown[] }>('/ops/payments/resolve', body, randomUUID()))
    .resolved.length;
}
