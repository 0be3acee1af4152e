import { nextAction, type NextAction, type PaymentStatus } from '@app/contracts';
import type { Effect } from '@app/effects';
import { z } from 'zod';

/** A payment's status, and how many times its amount counts as invoiced and as paid. */
export interface PaymentState {
  status: PaymentStatus;
  invoiced: 0 | 1;
  paid: 0 | 1;
}

/** A payment's state follows from its charge or, once there is one, from its refund. */
export function paymentStateOf(effect: Effect): PaymentState {
  const { request, status, goal } = effect;
  if (status === 'dismissed') return { status: 'refunded', invoiced: 0, paid: 0 };
  if (request.kind === 'refund') {
    if (status === 'succeeded') return { status: 'refunded', invoiced: 0, paid: 0 };
    return { status: status === 'review' ? 'needs_review' : 'refunding', invoiced: 1, paid: 1 };
  }
  const cancelled = goal === 'abort';
  switch (status) {
    case 'pending':
    case 'unknown':
      return { status: cancelled ? 'voiding' : status, invoiced: 1, paid: 0 };
    case 'accepted': {
      const waiting = nextActionOf(effect) ? 'requires_action' : 'processing';
      return { status: cancelled ? 'voiding' : waiting, invoiced: 1, paid: 0 };
    }
    case 'review':
      return { status: 'needs_review', invoiced: 1, paid: 0 };
    case 'succeeded':
      return { status: cancelled ? 'refunding' : 'succeeded', invoiced: 1, paid: 1 };
    case 'declined':
      return { status: cancelled ? 'voided' : 'declined', invoiced: 0, paid: 0 };
    case 'aborted':
      return { status: 'voided', invoiced: 0, paid: 0 };
  }
}

/** What a change to a charge or refund adds to the ledger, in multiples of the amount. */
export function entryFor(before: Effect, after: Effect): { invoiced: number; paid: number } {
  const [was, is] = [paymentStateOf(before), paymentStateOf(after)];
  const direction = after.request.kind === 'refund' ? -1 : 1;
  const surplus = direction * (after.surplus.length - before.surplus.length);
  return {
    // A surplus charge was never invoiced.
    invoiced: after.undoes === 'surplus' ? 0 : is.invoiced - was.invoiced,
    paid: is.paid - was.paid + surplus,
  };
}

const WaitsForCustomer = z.object({ nextAction });

/** An adapter says that a charge waits for the customer with `{ nextAction }` as its data. */
export function nextActionOf({ accepted }: Effect): NextAction | undefined {
  return accepted ? WaitsForCustomer.safeParse(accepted.data).data?.nextAction : undefined;
}
