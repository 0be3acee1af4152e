import { Database, DatabaseModule } from '@app/database';
import { defineEvent, topicOf } from '@app/events';
import { InboxModule, inboxSchema } from '@app/inbox';
import { KafkaModule, kafkaSchema, KafkaTransport } from '@app/kafka';
import { HealthModule, OperationsModule } from '@app/service';
import { NestFactory } from '@nestjs/core';
import { randomBytes, randomUUID } from 'node:crypto';
import { onTestFinished, vi } from 'vitest';
import { z } from 'zod';
import { Api } from '../../tools/audit/api.js';
import { postgresUrl } from '../../tools/stack/clients.js';
import { publish, record } from './events.js';
import { healthy, sql, stack } from './system.js';

/** A service of the test's own, with its own database and topic, on the stack's Postgres and Kafka. */
export async function newConsumer() {
  const name = `notes_${randomBytes(4).toString('hex')}`;
  await sql('postgres', `CREATE DATABASE ${name}`);
  await sql(
    name,
    'CREATE TABLE notes (position serial, key text, text text, at timestamptz DEFAULT clock_timestamp())',
  );
  onTestFinished(() => sql('postgres', `DROP DATABASE ${name} WITH (FORCE)`));
  const NoteTaken = defineEvent({
    type: 'note.taken',
    aggregate: name,
    key: ({ key }) => key,
    schema: z.object({ key: z.string(), text: z.string() }),
  });

  /** Starts a replica in this process. */
  async function start(controller) {
    vi.stubEnv('DATABASE_URL', postgresUrl(stack, name));
    const imports = [
      DatabaseModule.register([inboxSchema, kafkaSchema]),
      OperationsModule.forRoot({ opsToken: 'secret' }),
      InboxModule.forRoot(),
      KafkaModule.forRoot({
        kafkaBrokers: [stack.environment('orders').KAFKA_BROKERS!],
        kafkaGroupId: name,
      }),
      HealthModule,
    ];
    const module = { module: class Notes {}, imports, controllers: [controller] };
    const app = await NestFactory.create(module, { logger: false, abortOnError: false });
    vi.unstubAllEnvs();
    let closing;
    const close = () => (closing ??= app.close());
    onTestFinished(close);
    app.connectMicroservice({ strategy: app.get(KafkaTransport) });
    await app.init();
    await app.startAllMicroservices();
    await app.listen(0, '127.0.0.1');
    const api: any = new Api(await app.getUrl(), { ops: 'secret' });
    await healthy(api);
    return Object.assign(api, { close, database: app.get(Database) });
  }

  return {
    NoteTaken,
    start,
    /** Publishes `key:text` pairs, all to one partition. */
    send: (...notes: string[]) =>
      publish(
        notes.map((note) => {
          const [key, text] = note.split(':');
          const operation = {
            id: key,
            operationId: randomUUID(),
            createdAt: new Date().toISOString(),
          };
          return { ...record(NoteTaken.type, operation, { key, text }), partition: 0 };
        }),
        topicOf(NoteTaken),
      ),
    write: (tx, { key, text }) =>
      tx.query('INSERT INTO notes (key, text) VALUES ($1, $2)', [key, text]),
    rows: () => sql(name, 'SELECT * FROM notes ORDER BY position'),
    notes: async () =>
      (await sql(name, 'SELECT * FROM notes ORDER BY position')).map(
        ({ key, text }) => `${key}:${text}`,
      ),
  };
}
