import { Database, DatabaseModule, type Schema } from '@app/database';
import type { EventType, Operation } from '@app/events';
import { InboxModule, Receiver } from '@app/inbox';
import { OutboxEvent, OutboxModule } from '@app/outbox';
import { OperationsModule, ServiceModule } from '@app/service';
import type { ModuleMetadata } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { Server } from '@nestjs/microservices';
import { randomUUID } from 'node:crypto';
import { onTestFinished, vi } from 'vitest';
import { emptyDatabase } from './database.js';

/** Takes the handlers from Nest, as a broker's transport would. */
class NoBroker extends Server {
  listen = (ready) => ready();
  close() {}
  on() {}
  unwrap = (): any => undefined;
}

/**
 * Runs `@Inbox` handlers on a new database for the length of a test, behind the real inbox and
 * outbox, with no broker. Give it the controllers and what they inject.
 */
export async function startHandlers({ schemas, ...parts }: ModuleMetadata & { schemas: Schema[] }) {
  vi.stubEnv('DATABASE_URL', await emptyDatabase());
  const libraries = [
    ServiceModule,
    DatabaseModule.register(schemas),
    OperationsModule,
    InboxModule,
    OutboxModule,
  ];
  const strategy = new NoBroker();
  const app = await NestFactory.createMicroservice(
    { ...parts, module: class Handlers {}, imports: [...libraries, ...(parts.imports ?? [])] },
    { strategy, logger: false, abortOnError: false },
  );
  onTestFinished(() => app.close());
  await app.listen();
  const receiver = app.get(Receiver);
  const handled = receiver.bind(strategy.getHandlers()).map(({ type }) => type);

  /** Delivers an event under a new event ID. Throws what would have made it a dead letter. */
  async function deliver<Payload>(
    event: EventType<Payload>,
    payload: Payload,
    operation: Operation = { id: randomUUID(), time: new Date() },
  ) {
    if (!handled.includes(event.type)) throw new Error(`No handler takes ${event.type}`);
    const headers = {
      ce_id: randomUUID(),
      ce_type: event.type,
      ce_operationid: operation.id,
      ce_operationtime: operation.time.toISOString(),
    };
    const refusal = await receiver.receive({
      occurrence: {},
      key: Buffer.from(event.key(payload)),
      value: Buffer.from(JSON.stringify(payload)),
      headers: Object.entries(headers).map(([name, value]) => [name, Buffer.from(value)]),
    });
    if (refusal) throw refusal;
    return operation;
  }

  const rows = <Row extends object>(entity: new () => Row) =>
    app.get(Database).read((manager) => manager.find(entity));

  return {
    deliver,
    /** Delivers one operation in two events, one after the other. Returns the operation. */
    deliverTwice: async <Payload>(event: EventType<Payload>, payload: Payload) =>
      deliver(event, payload, await deliver(event, payload)),
    rows,
    /** The events that Debezium would publish, in order. */
    published: async () =>
      (await rows(OutboxEvent))
        .toSorted((left, right) => Number(left.position) - Number(right.position))
        .map(({ eventType: type, payload }) => ({ type, payload })),
  };
}
