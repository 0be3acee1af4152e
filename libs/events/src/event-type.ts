import type { z } from 'zod';

/** One kind of event. Its schema gives its type, its validation and its documentation. */
export interface EventType<Payload = unknown, Input = unknown> {
  /** Such as `parcel.shipped`. */
  readonly type: string;
  /** Such as `parcels`, whose events go to the topic `parcels.events`. */
  readonly aggregate: string;
  /** A producer gives its input. A handler gets its output, after defaults and transforms. */
  readonly schema: z.ZodType<Payload, Input>;
  /** Events with one key keep their order. */
  key(payload: Payload): string;
}

export function defineEvent<Payload, Input = Payload>(
  event: EventType<Payload, Input>,
): EventType<Payload, Input> {
  if (!/^[a-z][a-z\d_-]{0,99}$/.test(event.aggregate)) {
    throw new Error(`"${event.aggregate}" cannot name a topic. Use a-z, 0-9, _ and -`);
  }
  return event;
}

export function topicOf({ aggregate }: Pick<EventType, 'aggregate'>): string {
  return `${aggregate}.events`;
}
