import type { PaymentStatus } from '@app/contracts';
import type { Effect } from '@app/effects';
import type { Transfer } from './transfer.js';

/** A payment's status, and how many times its amount counts as invoiced and as paid. */
export interface Standing {
  status: PaymentStatus;
  invoiced: 0 | 1;
  paid: 0 | 1;
}

type State = Pick<Effect<Transfer>, 'status' | 'goal'> & { request: Pick<Transfer, 'kind'> };

/** Where a payment stands, given its charge or, once there is one, its refund. */
export function standingOf({ request, status, goal }: State): Standing {
  if (request.kind === 'refund') {
    if (status === 'succeeded') return { status: 'refunded', invoiced: 0, paid: 0 };
    const stuck = status === 'review' || status === 'declined';
    return { status: stuck ? 'needs_review' : 'refunding', invoiced: 1, paid: 1 };
  }
  const cancelled = goal === 'abort';
  switch (status) {
    case 'pending':
    case 'unknown':
      return { status: cancelled ? 'voiding' : status, invoiced: 1, paid: 0 };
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
