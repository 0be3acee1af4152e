import type { Hint } from '@app/effects';
import { MINUTE, SECOND } from '@app/service';
import { createHmac, timingSafeEqual } from 'node:crypto';
import { z } from 'zod';

/** An older webhook may be one that someone has recorded and sent again. */
const TOLERANCE_MS = 5 * MINUTE;

const Event = z.object({
  id: z.string(),
  data: z.object({ id: z.string(), status: z.string(), tag: z.string().nullish() }),
});

function toHint({ id, data }: z.output<typeof Event>): Hint {
  const succeeded = data.status === 'succeeded';
  return { eventId: id, reference: data.tag ?? undefined, objectId: data.id, succeeded };
}

export const EventList = z
  .object({ items: z.array(Event), hasMore: z.boolean() })
  .transform(({ items, hasMore }) => ({
    hints: items.map(toHint),
    cursor: items.at(-1)?.id,
    hasMore,
  }));

/** The header is `t=SECONDS,v1=HEX`: the HMAC-SHA256 of `SECONDS.BODY`. */
export function readSignedEvent(rawBody: Buffer, header: unknown, secret: string): Hint[] {
  const [, seconds, given] = /^t=(\d{1,12}),v1=([\da-f]{64})$/i.exec(String(header)) ?? [];
  if (!given) throw new Error('Mock-Signature: Expected t=SECONDS,v1=HEX');
  const expected = createHmac('sha256', secret).update(`${seconds}.`).update(rawBody).digest();
  if (!timingSafeEqual(Buffer.from(given, 'hex'), expected)) {
    throw new Error('Mock-Signature: Does not match the body');
  }
  if (Math.abs(Date.now() - Number(seconds) * SECOND) > TOLERANCE_MS) {
    throw new Error('Mock-Signature: Its time is more than five minutes off');
  }
  const { data: event } = Event.safeParse(JSON.parse(rawBody.toString()));
  return event ? [toHint(event)] : [];
}
