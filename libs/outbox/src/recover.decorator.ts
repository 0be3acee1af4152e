import type { Transaction } from '@app/database';
import type { EventType, Operation } from '@app/events';
import { SetMetadata } from '@nestjs/common';

export const RECOVERED_TYPE = 'outbox:recovered-type';

export type RecoverMethod<Event = unknown> = (
  event: Event,
  tx: Transaction,
  operation: Operation,
) => unknown;

/**
 * Marks the method that rebuilds what one of this service's own events stands for, after a restore
 * or a failover has made the database forget it. It gets `(event, tx, operation)`, in the order of
 * the event's key. If a request caused the event, its key is restored too, and what the method
 * returns is the reply that a retry gets.
 *
 * An event that follows from a consumed event needs none, since that one is handled again.
 */
export function Recover<Event>(type: EventType<Event>) {
  return <Method extends RecoverMethod<Event>>(
    target: object,
    name: string,
    descriptor: TypedPropertyDescriptor<Method>,
  ): void => {
    SetMetadata(RECOVERED_TYPE, type)(target, name, descriptor);
  };
}
