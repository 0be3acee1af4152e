import type { z } from 'zod';

/** One kind of event. Its schema gives its type, its validation and its documentation. */
export interface EventType<Payload = unknown> {
  /** Such as `parcel.shipped`. */
  readonly type: string;
  /** Such as `parcels`, whose events go to the topic `parcels.events`. */
  readonly aggregate: string;
  /** It checks both what is written and what is read, so it turns nothing into another type. */
  readonly schema: z.ZodType<Payload, Payload>;
  /** Events with one key keep their order. */
  key(payload: Payload): string;
}

export function defineEvent<Payload>(event: EventType<Payload>): EventType<Payload> {
  if (!/^[a-z][a-z\d_-]{0,99}$/.test(event.aggregate)) {
    throw new Error(`"${event.aggregate}" cannot name a topic. Use a-z, 0-9, _ and -`);
  }
  return event;
}

export function topicOf(event: EventType): string {
  return `${event.aggregate}.events`;
}
