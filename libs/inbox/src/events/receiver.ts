import { MissingRow, postgresError, TryLater } from '@app/database';
import type { EventType, Operation } from '@app/events';
import { ClockSettings, messageOf, SECOND, SpanKind, startSpan } from '@app/service';
import { Injectable, Logger } from '@nestjs/common';
import type { MessageHandler } from '@nestjs/microservices';
import { Counter, Histogram } from 'prom-client';
import { isObservable, lastValueFrom } from 'rxjs';
import { InboxService, type Claim, type Outcome } from '../core/inbox.service.js';
import { Refusal } from '../core/refusal.js';
import type { Subscription } from './inbox.decorator.js';
import { readOperation, readPayload, readType, type Message } from './message.js';

const passedOver = new Counter({
  name: 'inbox_ignored_events_total',
  help: 'Well-formed events of a type that has no handler',
});
const delay = new Histogram({
  name: 'inbox_delay_seconds',
  help: "From an operation's outbox row to its commit here",
  buckets: [0.025, 0.1, 0.25, 1, 5, 30, 300],
});

interface Route {
  subscription: Subscription;
  handler: (...args: unknown[]) => Promise<unknown>;
}

/** Takes one message through the inbox to its `@Inbox` handlers. */
@Injectable()
export class Receiver {
  private readonly logger = new Logger('Inbox');
  private readonly routes = new Map<string, Route[]>();
  private readonly apply: (claim: Claim) => Promise<Outcome>;

  constructor(
    inbox: InboxService,
    private readonly clock: ClockSettings,
  ) {
    this.apply = inbox.lane('stream');
  }

  /** Takes the handlers that Nest gave to a transport. Returns the events that they want. */
  bind(handlers: ReadonlyMap<string, MessageHandler>): EventType[] {
    const scopes = new Set<string>();
    return [...handlers].map(([pattern, handler]) => {
      const subscription = handler.extras?.subscription as Subscription | undefined;
      if (!subscription) throw new Error(`The handler of "${pattern}" needs @Inbox`);
      const { scope, type } = subscription;
      if (handler.next || scopes.has(scope))
        throw new Error(`Two handlers have the scope ${scope}`);
      scopes.add(scope);
      const route = { subscription, handler } as Route;
      this.routes.set(type.type, [...(this.routes.get(type.type) ?? []), route]);
      return type;
    });
  }

  /**
   * Resolves once the work is durable, or with the reason why it cannot be done. Rejects only
   * with `TryLater`. Messages are applied in the order of the calls.
   */
  async receive(message: Message, evenIfExpired = false): Promise<Refusal | undefined> {
    try {
      const { headers } = message;
      const routes = this.routes.get(readType(headers));
      if (!routes) {
        passedOver.inc();
        return undefined;
      }
      const operation = readOperation(headers, this.clock.CLOCK_SKEW_MS);
      await Promise.all(
        routes.map((route) => this.route(route, message, operation, evenIfExpired)),
      );
      return undefined;
    } catch (error) {
      if (error instanceof TryLater) throw error;
      return toRefusal(error);
    }
  }

  private async route(
    { subscription, handler }: Route,
    message: Message,
    { id, time, traceparent }: Operation,
    evenIfExpired: boolean,
  ): Promise<void> {
    const { scope, type } = subscription;
    const event = readPayload(message, type.schema);
    const span = startSpan(`process ${type.type}`, SpanKind.CONSUMER, traceparent);
    const { kind } = await this.apply({
      scope,
      operationId: id,
      operationTime: time,
      intent: subscription.intent(event),
      evenIfExpired,
      async work(tx) {
        const result = await handler(event, tx, { id, time, traceparent: span.traceparent });
        return isObservable(result) ? lastValueFrom(result, { defaultValue: undefined }) : result;
      },
    }).catch((error: unknown) => {
      span.end({ 'operation.id': id }, messageOf(error));
      throw error;
    });
    span.end({ 'operation.id': id, 'inbox.outcome': kind });

    if (kind === 'conflict')
      throw new Refusal(kind, `${scope} has applied this operation with another intent`);
    if (kind === 'expired')
      throw new Refusal(kind, 'The inbox has been pruned past this operation');
    if (kind === 'applied') delay.observe((Date.now() - time.getTime()) / SECOND);
    this.logger.log(`${type.type} ${kind}`, { ...message.occurrence, operationId: id });
  }
}

function toRefusal(error: unknown): Refusal {
  if (error instanceof Refusal) return error;
  if (error instanceof MissingRow) return new Refusal('invalid', error.message);
  // Another operation has made the row that this one would make.
  const cause = postgresError(error);
  if (cause?.code === '23505') return new Refusal('conflict', `${cause.message}. ${cause.detail}`);
  // A value that its column cannot hold.
  if (cause?.code?.startsWith('22')) return new Refusal('invalid', cause.message);
  return new Refusal('failed', messageOf(error));
}
