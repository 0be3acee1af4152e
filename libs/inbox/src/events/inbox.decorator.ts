import type { Transaction } from '@app/database';
import type { EventType, Operation } from '@app/events';
import { createParamDecorator, UseFilters, type ExceptionFilter } from '@nestjs/common';
import { Ctx, EventPattern, Payload } from '@nestjs/microservices';
import { throwError } from 'rxjs';

export interface InboxOptions<Event> {
  /** Names the effect. It is stored with each claim, so changing it forgets them all. */
  scope: string;
  /** The fields that say what is asked for. The same operation with others is a conflict. */
  intent(event: Event): unknown;
}

export interface Subscription<Event = unknown> extends InboxOptions<Event> {
  type: EventType<Event>;
}

type Handler<Event> = (event: Event, tx: Transaction, operation: Operation) => unknown;

/** Nest's own filter would reduce every error to "Internal server error". */
const keepError: ExceptionFilter = { catch: (error: unknown) => throwError(() => error) };

const OperationArgument = createParamDecorator((_: unknown, context): unknown =>
  context.getArgByIndex(2),
);

/**
 * Makes a controller's method run once for each operation, however often its event arrives.
 * The method gets `(event, tx, operation)`. It does database work only, all of it on `tx`, and
 * what it returns is stored. Guards, pipes and interceptors run around it, in the transaction.
 */
export function Inbox<Event>(type: EventType<Event>, options: InboxOptions<NoInfer<Event>>) {
  return <Method extends Handler<Event>>(
    target: object,
    name: string,
    descriptor: TypedPropertyDescriptor<Method>,
  ): void => {
    const subscription: Subscription<Event> = { type, ...options };
    Payload()(target, name, 0);
    Ctx()(target, name, 1);
    OperationArgument()(target, name, 2);
    UseFilters(keepError)(target, name, descriptor);
    const listen = EventPattern(`${options.scope} ${type.type}`, {
      subscription,
    }) as MethodDecorator;
    listen(target, name, descriptor);
  };
}
