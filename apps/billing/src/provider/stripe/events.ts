import type { EventPage, Hint } from '@app/effects';
import type Stripe from 'stripe';
import { failureOf } from './errors.js';
import type { Session } from './session.js';

/** The events to subscribe a webhook endpoint to. The sweep lists the same. */
export const EVENT_TYPES: Stripe.Event.Type[] = [
  'payment_intent.succeeded',
  'payment_intent.payment_failed',
  'payment_intent.processing',
  'payment_intent.canceled',
  'refund.created',
  'refund.updated',
  'refund.failed',
];

/** Each pass begins this long before the last one did, in case an event is listed late. */
const OVERLAP_SECONDS = 60;

/** Stripe lists the newest first, so a pass pages back to `since`, which moves only at its end. */
interface Cursor {
  since: number;
  /** Within a pass: the last event that it has read, and the `since` of the next pass. */
  after?: string;
  next?: number;
}

/** An object without a reference may matter too: billing adopts a refund made in the Dashboard. */
export function hintsOf(event: Stripe.Event): Hint[] {
  if (!EVENT_TYPES.includes(event.type)) return [];
  const { id, status, metadata } = event.data.object as Stripe.PaymentIntent | Stripe.Refund;
  const reference = metadata?.effect_reference;
  return [{ eventId: event.id, reference, objectId: id, succeeded: status === 'succeeded' }];
}

export async function listEvents(session: Session, stored = '{"since":0}'): Promise<EventPage> {
  const { since, after, next } = JSON.parse(stored) as Cursor;
  const page = await session.stripe.events
    .list(
      { types: EVENT_TYPES, created: { gte: since }, limit: 100, starting_after: after },
      session.options(),
    )
    .catch((error: unknown) => {
      if (!after || failureOf(error) !== 'refused') throw error;
    });
  // Stripe keeps events for 30 days. If it has dropped `after`, the pass begins again.
  if (!page) return { hints: [], cursor: JSON.stringify({ since }), hasMore: true };

  // By Stripe's clock, which also dates the events.
  const now = Date.parse(page.lastResponse.headers.date ?? '') / 1000;
  const nextSince = next ?? (now ? now - OVERLAP_SECONDS : since);
  const cursor: Cursor = page.has_more
    ? { since, after: page.data.at(-1)!.id, next: nextSince }
    : { since: nextSince };
  return {
    hints: page.data.flatMap(hintsOf),
    cursor: JSON.stringify(cursor),
    hasMore: page.has_more,
  };
}
