import { Api } from '@app/audit';
import { Deliveries, InboxModule, inboxSchema, Receiver } from '@app/inbox';
import { OutboxModule, outboxSchema } from '@app/outbox';
import { OperationsModule } from '@app/service';
import type { INestApplication, ModuleMetadata } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { TypeOrmModule } from '@nestjs/typeorm';
import { randomUUID } from 'node:crypto';
import { onTestFinished } from 'vitest';
import { freePort } from '../../tools/stack/state.js';
import { emptyDatabase } from './database.js';
import { messageOf, NoBroker } from './handlers.js';

export const OPS_TOKEN = 'test-ops-token';

/** An app's own data source on a new database: no pipelining, and TypeORM's default names. */
export async function ownDataSource({
  schemas = [outboxSchema, inboxSchema],
  entities = [] as (new () => object)[],
} = {}) {
  const url = await emptyDatabase();
  return TypeOrmModule.forRootAsync({
    useFactory: () => ({
      type: 'postgres',
      url,
      entities: [...entities, ...schemas.flatMap((schema) => schema.entities)],
      migrations: schemas.flatMap((schema) => schema.migrations),
      migrationsRun: true,
      retryAttempts: 0,
    }),
  });
}

/** Settings for `KafkaModule` that name a loopback port on which nothing listens. */
export const unreachableKafka = async () => ({
  kafkaBrokers: [`127.0.0.1:${await freePort()}`],
  kafkaGroupId: 'test',
});

export const libraries = (inbox: Parameters<typeof InboxModule.forRoot>[0] = {}) => [
  OperationsModule.forRoot({ opsToken: OPS_TOKEN }),
  OutboxModule.forRoot(),
  InboxModule.forRoot(inbox),
];

interface PlainApp extends ModuleMetadata {
  /** What the app's main.ts does before it connects the transport. */
  configure?: (app: INestApplication) => unknown;
  inheritAppConfig?: boolean;
}

/** Starts an Express app as its own main.ts would, on loopback and with no broker. */
export async function startPlainApp({ configure, inheritAppConfig, ...parts }: PlainApp) {
  const app = await NestFactory.create(
    { ...parts, module: class AppModule {} },
    { logger: false, abortOnError: false, forceCloseConnections: true },
  );
  const strategy = new NoBroker();
  try {
    configure?.(app);
    app.connectMicroservice({ strategy }, { inheritAppConfig });
    await app.init();
    await app.startAllMicroservices();
    await app.listen(0, '127.0.0.1');
  } catch (error) {
    await app.close();
    throw error;
  }
  const receiver = app.get(Receiver);
  receiver.bind(strategy.getHandlers());
  const newOperation = () => ({ id: randomUUID() as string, time: new Date() });

  return {
    app,
    api: new Api(await app.getUrl(), { ops: OPS_TOKEN }) as any,
    /** Makes one attempt at an event, and throws what its handler throws. */
    apply: async (type, payload, operation = newOperation()) => {
      const [failure] = await receiver.apply(receiver.read(messageOf(type, payload, operation))!);
      if (failure) throw failure.error;
      return operation;
    },
    /** Delivers an event as a transport does: one that fails is retried or parked. */
    deliver: async (type, payload, operation = newOperation()) => {
      await app.get(Deliveries).deliver('test', [messageOf(type, payload, operation)]);
      return operation;
    },
  };
}

/** The same, for the length of a test. */
export async function plainApp(parts: PlainApp) {
  const started = await startPlainApp(parts);
  onTestFinished(() => started.app.close());
  return started;
}
