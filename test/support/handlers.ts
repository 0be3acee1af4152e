import { Database, DatabaseModule, type Schema } from '@app/database';
import type { EventType, Operation } from '@app/events';
import { InboxModule, Receiver, type Message } from '@app/inbox';
import { OutboxEvent, OutboxModule } from '@app/outbox';
import { OperationsModule } from '@app/service';
import type { ModuleMetadata } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { Server } from '@nestjs/microservices';
import { randomUUID } from 'node:crypto';
import { onTestFinished, vi } from 'vitest';
import { emptyDatabase } from './database.js';

/** Takes the handlers from Nest, as a broker's transport would. */
export class NoBroker extends Server {
  listen = (ready) => ready();
  close() {}
  on() {}
  unwrap = (): any => undefined;
}

/** An event as a broker would hand it over. */
export function messageOf(
  { type }: EventType,
  payload: unknown,
  operation: Operation,
  more = {},
): Message {
  const headers = {
    ce_id: randomUUID(),
    ce_type: type,
    ce_operationid: operation.id,
    ce_operationtime: operation.time.toISOString(),
    ...more,
  };
  return {
    occurrence: { event: headers.ce_id },
    key: null,
    value: Buffer.from(JSON.stringify(payload)),
    headers: Object.entries(headers).map(([name, value]) => [name, Buffer.from(value)]),
  };
}

/**
 * Runs `@Inbox` handlers on a new database for the length of a test, behind the real inbox and
 * outbox, with no broker. Give it the controllers and what they inject.
 */
export async function startHandlers({ schemas, ...parts }: ModuleMetadata & { schemas: Schema[] }) {
  vi.stubEnv('DATABASE_URL', await emptyDatabase());
  const libraries = [
    DatabaseModule.register(schemas),
    OperationsModule.forRoot({ opsToken: 'unused' }),
    InboxModule.forRoot(),
    OutboxModule.forRoot(),
  ];
  const strategy = new NoBroker();
  const app = await NestFactory.createMicroservice(
    { ...parts, module: class Handlers {}, imports: [...libraries, ...(parts.imports ?? [])] },
    { strategy, logger: false, abortOnError: false },
  );
  onTestFinished(() => app.close());
  await app.listen();
  const receiver = app.get(Receiver);
  receiver.bind(strategy.getHandlers());

  /** Delivers an event under a new event ID. Throws what its handler throws, and does not retry. */
  async function deliver<Input>(
    event: EventType<unknown, Input>,
    payload: Input,
    operation: Operation = { id: randomUUID(), time: new Date() },
  ) {
    const received = receiver.read(messageOf(event, payload, operation));
    if (!received) throw new Error(`No handler takes ${event.type}`);
    const [failure] = await receiver.apply(received);
    if (failure) throw failure.error;
    return operation;
  }

  const rows = <Row extends object>(entity: new () => Row) =>
    app.get(Database).read((manager) => manager.find(entity));

  return {
    deliver,
    /** Delivers one operation in two events, one after the other. Returns the operation. */
    deliverTwice: async <Input>(event: EventType<unknown, Input>, payload: Input) =>
      deliver(event, payload, await deliver(event, payload)),
    rows,
    /** The events that Debezium would publish, in order. */
    published: async () =>
      (await rows(OutboxEvent))
        .toSorted((left, right) => Number(left.position) - Number(right.position))
        .map(({ eventType: type, payload }) => ({ type, payload })),
  };
}
