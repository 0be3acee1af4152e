import { lowerUuids, type EventType, type Operation } from '@app/events';
import { messageOf, SECOND, SpanKind, startSpan, type Span } from '@app/service';
import { Injectable, Logger } from '@nestjs/common';
import type { MessageHandler } from '@nestjs/microservices';
import { Counter, Histogram } from 'prom-client';
import { isObservable, lastValueFrom } from 'rxjs';
import { InboxService, type Claim } from '../core/inbox.service.js';
import { NonRetryableError } from '../core/non-retryable.error.js';
import type { Subscription, Version } from './inbox.decorator.js';
import {
  invalid,
  readNotBefore,
  readOperation,
  readPayload,
  readType,
  type Message,
} from './message.js';
import { storable } from './stored-message.js';
import { toBinaryMode } from './structured-mode.js';

const passedOver = new Counter({
  name: 'inbox_ignored_events_total',
  help: 'Well-formed events of a type that has no handler. Past 50 types, the rest are "other"',
  labelNames: ['type'],
});
/** What an index can hold. Longer keys that begin alike only share their order. */
const MAX_KEY_LENGTH = 400;
const MAX_TYPE_LABELS = 50;
const WELL_FORMED_TYPE = /^[\p{L}\p{N}_][\p{L}\p{N}_.:/@+-]*$/u;

const delay = new Histogram({
  name: 'inbox_delay_seconds',
  help: "From an operation's outbox row, or its scheduled time, to its commit here",
  buckets: [0.025, 0.1, 0.25, 1, 5, 30, 300],
});

interface Route extends Version<unknown> {
  subscription: Subscription;
  handler: (...args: unknown[]) => Promise<unknown>;
}

interface Call {
  route: Route;
  payload: unknown;
}

/** A message that has been read, and that has handlers. */
export interface ReceivedEvent {
  message: Message;
  type: string;
  operation: Operation;
  /** Events with one ordering key are handled in order. A scheduled event has none. */
  orderingKey: string | undefined;
  notBefore: Date | undefined;
  calls: Call[];
}

export interface Failure {
  error: unknown;
  subscription: Subscription;
}

export interface ApplyOptions {
  evenIfExpired?: boolean;
  /** For an event that has failed before, and would fail its whole batch again. */
  alone?: boolean;
}

/** Reads a message, and takes it through the inbox to its `@Inbox` handlers. */
@Injectable()
export class Receiver {
  private readonly logger = new Logger('Inbox');
  private readonly routes = new Map<string, Route[]>();
  private readonly typeLabels = new Set<string>();

  constructor(private readonly inbox: InboxService) {}

  /** The types of event that have a handler. */
  get types(): string[] {
    return [...this.routes.keys()];
  }

  /** Takes the handlers that Nest gave to a transport. Returns the events that they want. */
  bind(handlers: ReadonlyMap<string, MessageHandler>): EventType[] {
    const scopes = new Set<string>();
    return [...handlers].flatMap(([pattern, handler]) => {
      const subscription = handler.extras?.subscription as Subscription | undefined;
      if (!subscription) throw new Error(`The handler of "${pattern}" needs @Inbox`);
      const { scope, type: main, versions = [] } = subscription;
      if (handler.next || scopes.has(scope)) {
        throw new Error(
          `Two handlers have the scope ${scope}. For two versions of an event, give one handler \`versions\``,
        );
      }
      scopes.add(scope);
      return [{ type: main, upgrade: (event: unknown) => event }, ...versions].map((version) => {
        const { type } = version.type;
        const route = { ...version, subscription, handler } as Route;
        this.routes.set(type, [...(this.routes.get(type) ?? []), route]);
        return version.type;
      });
    });
  }

  /**
   * @returns nothing for an event that no handler wants.
   * @throws NonRetryableError for a message that is not a well-formed event.
   */
  read(message: Message): ReceivedEvent | undefined {
    const binary = toBinaryMode(message);
    const { headers } = binary;
    const type = readType(headers);
    const routes = this.routes.get(type);
    if (!routes) return this.passOver(type);
    const [operation, notBefore] = [readOperation(headers), readNotBefore(headers)];
    const calls = routes.map((route) => ({
      route,
      payload: readPayload(binary, route.type.schema),
    }));
    const { route, payload } = calls[0]!;
    const key = `${route.type.aggregate}/${lowerUuids(route.type.key(payload))}`;
    const orderingKey = notBefore ? undefined : storable(key, MAX_KEY_LENGTH);
    return { message, type, operation, orderingKey, notBefore, calls };
  }

  /** Runs each of the event's handlers in its transaction. Returns the failures. */
  async apply(event: ReceivedEvent, options: ApplyOptions = {}): Promise<Failure[]> {
    const failures: Failure[] = [];
    await Promise.all(
      event.calls.map((call) =>
        this.run([[event, call]], options).catch((error: unknown) => {
          failures.push({ error, subscription: call.route.subscription });
        }),
      ),
    );
    return failures;
  }

  /**
   * Applies several events of one key at once, if their only handler shares its transaction.
   * @returns false if it does not, or if any of them fails. They are then to be applied one by one.
   */
  async applyInOne(events: ReceivedEvent[]): Promise<boolean> {
    const { subscription } = events[0]!.calls[0]!.route;
    const isAlike = ({ calls }: ReceivedEvent): boolean =>
      calls.length === 1 && calls[0]!.route.subscription === subscription;
    if (!subscription.sharedTransaction || !events.every(isAlike)) return false;
    const applying = this.run(
      events.map((event) => [event, event.calls[0]!]),
      {},
    );
    return applying.then(
      () => true,
      () => false,
    );
  }

  private async run(calls: [ReceivedEvent, Call][], options: ApplyOptions): Promise<void> {
    const spans = calls.map(([{ type, operation }]) =>
      startSpan(`process ${type}`, SpanKind.CONSUMER, operation.traceparent),
    );
    const claims = calls.map(([event, call], index) =>
      toClaim(event, call, spans[index]!, options),
    );
    const outcomes = await this.inbox.applyTogether(claims).catch((error: unknown) => {
      claims.forEach(({ operationId }, index) =>
        spans[index]!.end({ 'operation.id': operationId }, messageOf(error)),
      );
      throw error;
    });
    outcomes.forEach(({ kind }, index) => {
      const [{ type, message }] = calls[index]!;
      const { scope, operationId, operationTime } = claims[index]!;
      spans[index]!.end({ 'operation.id': operationId, 'inbox.outcome': kind });
      if (kind === 'conflict') {
        throw new NonRetryableError(`${scope} has applied this operation with another intent`, {
          reason: kind,
        });
      }
      if (kind === 'expired') {
        throw new NonRetryableError('The inbox has been pruned past this operation', {
          reason: kind,
        });
      }
      if (kind === 'applied') delay.observe((Date.now() - operationTime!.getTime()) / SECOND);
      this.logger.log(`${type} ${kind}`, { ...message.occurrence, operationId });
    });
  }

  /** A type that is malformed or misspelt may stand for an event that is wanted, so it is parked. */
  private passOver(type: string): undefined {
    if (!WELL_FORMED_TYPE.test(type))
      throw invalid(`ce_type: ${JSON.stringify(type)} is not a well-formed type`);
    const meant = this.types.find((each) => each.toLowerCase() === type.toLowerCase());
    if (meant) throw invalid(`ce_type: ${type} differs from ${meant} only in letter case`);
    if (this.typeLabels.size < MAX_TYPE_LABELS) this.typeLabels.add(type);
    passedOver.inc({ type: this.typeLabels.has(type) ? type : 'other' });
    return undefined;
  }
}

function toClaim(
  { operation: { id, time }, notBefore }: ReceivedEvent,
  { route, payload }: Call,
  { traceparent }: Span,
  { evenIfExpired, alone }: ApplyOptions,
): Claim {
  const { subscription, handler } = route;
  const event = route.upgrade(payload);
  return {
    scope: subscription.scope,
    operationId: id,
    // The inbox remembers a scheduled operation from the time that it is due.
    operationTime: notBefore && notBefore > time ? notBefore : time,
    intent: subscription.intent(event),
    evenIfExpired,
    sharedTransaction: subscription.sharedTransaction && !alone,
    locks: subscription.locks?.(event),
    async work(tx) {
      const result = await handler(event, tx, { id, time, traceparent });
      return isObservable(result) ? lastValueFrom(result, { defaultValue: undefined }) : result;
    },
  };
}
