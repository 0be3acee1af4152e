import type { RowKey, Transaction } from '@app/database';
import type { EventType, Operation } from '@app/events';
import { createParamDecorator, UseFilters, type ExceptionFilter } from '@nestjs/common';
import { Ctx, EventPattern, Payload } from '@nestjs/microservices';
import { throwError } from 'rxjs';

/** Another type of event that asks for the same operation, and how to turn it into the main one. */
export interface Version<Event> {
  type: EventType;
  upgrade(event: unknown): Event;
}

export function upgradeFrom<Older, Event>(
  type: EventType<Older>,
  upgrade: (event: Older) => Event,
): Version<Event> {
  return { type, upgrade } as Version<Event>;
}

export interface InboxOptions<Event> {
  /** Names the effect. It is stored with each claim, so changing it forgets them all. */
  scope: string;
  /** The fields that say what is asked for. The same operation with others is a conflict. */
  intent(event: Event): unknown;
  /** Other versions of the event. An operation is applied once, in whichever version comes first. */
  versions?: Version<Event>[];
  /** Commit many events of this handler in one transaction, which is much faster. */
  sharedTransaction?: boolean;
  /** A row that the handler asks of `tx.lock`. A shared transaction locks all such rows at once. */
  locks?(event: Event): RowKey;
  /** For how long a failing event is retried. With 0, it becomes a dead letter at once. */
  retryForMs?: number;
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
 * The method gets `(event, tx, operation)`. It does database work only, and what it returns is
 * stored. Events with one key are handled in order, and those with different keys side by side.
 * Guards, pipes and interceptors run around it, in the transaction.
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
    // The event's schema has validated it. A `ValidationPipe` is to leave the arguments alone.
    Reflect.defineMetadata('design:paramtypes', [Object, Object, Object], target, name);
    UseFilters(keepError)(target, name, descriptor);
    const listen = EventPattern(`${options.scope} ${type.type}`, {
      subscription,
    }) as MethodDecorator;
    listen(target, name, descriptor);
  };
}
