import { DatabaseModule } from '@app/database';
import { InboxModule, inboxSchema, InboxSettings } from '@app/inbox';
import { OutboxModule, outboxSchema, OutboxSettings } from '@app/outbox';
import { OperationsModule } from '@app/service';
import { Module, StandardSchemaValidationPipe, ValidationPipe } from '@nestjs/common';
import { randomUUID } from 'node:crypto';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { emptyDatabase } from '../../../test/support/database.js';
import {
  libraries,
  OPS_TOKEN,
  ownDataSource,
  plainApp,
  unreachableKafka,
} from '../../../test/support/plain-app.js';
import { KafkaSettings } from './client/settings.js';
import { KafkaModule } from './kafka.module.js';
import { kafkaSchema } from './kafka.schema.js';
import { RecoverMethods } from './recovery/recover-methods.js';

// The modules of all three libraries, in an Express app that has its own data source.

vi.hoisted(() => (process.env.DEMO_MODE = 'true')); // It mounts /ops/crash-points too.
afterEach(() => void vi.unstubAllEnvs());

const schemas = [outboxSchema, inboxSchema, kafkaSchema];
const kafka = await unreachableKafka();
const everything = async (given = schemas) => [
  await ownDataSource({ schemas: given }),
  ...libraries(),
  KafkaModule.forRoot(kafka),
];

/** Every route that Express has been given, as a method and a path. */
function routesOf(app): [string, string][] {
  return app
    .getHttpAdapter()
    .getInstance()
    .router.stack.flatMap(({ route }) =>
      Object.keys(route?.methods ?? {}).map((method) => [
        method.toUpperCase(),
        route.path.replace(/:\w+/g, randomUUID()),
      ]),
    );
}

test.for(['', '/api'])(
  'every route that the modules mount is under %s/ops, and closed without the token',
  async (prefix) => {
    const configure = (app) => app.setGlobalPrefix(prefix);
    const { app, api } = await plainApp({ imports: await everything(), configure });
    const routes = routesOf(app);
    expect(routes.length).toBeGreaterThan(20);

    for (const [method, path] of routes) {
      expect(path).toMatch(new RegExp(`^${prefix}/ops/`));
      for (const authorization of [undefined, 'Bearer wrong', OPS_TOKEN]) {
        const { status } = await api.send(method, path, { headers: { authorization } });
        expect(status, `${method} ${path} with ${authorization}`).toBe(401);
      }
    }
    const headers = { authorization: `Bearer ${OPS_TOKEN}` };
    expect((await api.send('GET', `${prefix}/ops/dead-letters`, { headers })).status).toBe(200);
  },
);

test.for([
  ['no global pipe', []],
  ['a global ValidationPipe', [new ValidationPipe({ whitelist: true, transform: true })]],
  ['a global StandardSchemaValidationPipe', [new StandardSchemaValidationPipe()]],
] as const)('/ops validates its input in an app with %s', async ([, pipes]) => {
  const configure = (app) => app.useGlobalPipes(...pipes);
  const { api } = await plainApp({ imports: await everything(), configure });

  expect(await api.get('/ops/dead-letters?limit=5&status=OPEN')).toMatchObject({ items: [] });
  expect(await api.post('/ops/outbox/republish')).toEqual({ republished: 0 });
  expect((await api.send('GET', `/ops/dead-letters/${randomUUID()}`)).status).toBe(404);
  expect((await api.send('GET', '/ops/dead-letters/7')).status).toBe(400);
  expect(await api.send('GET', '/ops/dead-letters?limit=0')).toMatchObject({
    status: 400,
    body: { detail: expect.stringContaining('limit') },
  });
});

describe('the app refuses to start', () => {
  test('without a token for /ops', async () => {
    vi.stubEnv('OPS_TOKEN', undefined);
    const imports = [await ownDataSource(), OutboxModule.forRoot(), InboxModule.forRoot()];
    await expect(plainApp({ imports })).rejects.toThrow('OPS_TOKEN: Not set');
  });

  test.for([
    ['outboxSchema', outboxSchema],
    ['inboxSchema', inboxSchema],
    ['kafkaSchema', kafkaSchema],
  ] as const)('without the tables of %s', async ([name, schema]) => {
    const imports = await everything(schemas.filter((each) => each !== schema));
    await expect(plainApp({ imports })).rejects.toThrow(`the entities and migrations of ${name}`);
  });

  test('with the entities of a library and not its migrations', async () => {
    const imports = await everything([{ ...outboxSchema, migrations: [] }, ...schemas.slice(1)]);
    await expect(plainApp({ imports })).rejects.toThrow('migrations of outboxSchema');
  });

  test('with two data sources', async () => {
    vi.stubEnv('DATABASE_URL', await emptyDatabase());
    const imports = [DatabaseModule.register(schemas), ...(await everything())];
    await expect(plainApp({ imports })).rejects.toThrow('not both');
  });

  test('with an option that is not valid, which it names', async () => {
    const imports = [await ownDataSource(), ...libraries({ inboxRetentionDays: -1 })];
    await expect(plainApp({ imports })).rejects.toThrow('INBOX_RETENTION_DAYS');
  });
});

test('an option of forRoot wins over its variable, and the variable over the default', async () => {
  vi.stubEnv('INBOX_RETENTION_DAYS', '30');
  vi.stubEnv('INBOX_RETRY_FOR_MS', '5');
  vi.stubEnv('CLOCK_SKEW_MS', '7');
  const options = { inboxRetentionDays: 40, inboxRetryForMs: 0, clockSkewMs: undefined };
  const { app } = await plainApp({ imports: [await ownDataSource(), ...libraries(options)] });

  expect(app.get(InboxSettings)).toMatchObject({
    INBOX_RETENTION_DAYS: 40,
    INBOX_RETRY_FOR_MS: 0,
    CLOCK_SKEW_MS: 7,
  });
  expect(app.get(OutboxSettings).OUTBOX_RETENTION_DAYS).toBe(7);
});

test("forRootAsync takes each module's options from the app's own providers", async () => {
  @Module({ providers: [{ provide: 'days', useValue: 12 }], exports: ['days'] })
  class OwnConfig {}
  const from = (useFactory) => ({ imports: [OwnConfig], inject: ['days'], useFactory });
  const { app, api } = await plainApp({
    imports: [
      await ownDataSource({ schemas }),
      OperationsModule.forRootAsync(from(async () => ({ opsToken: OPS_TOKEN }))),
      OutboxModule.forRootAsync(from((days) => ({ outboxRetentionDays: days }))),
      InboxModule.forRootAsync(from(async (days) => ({ inboxRetentionDays: days + 1 }))),
      KafkaModule.forRootAsync(from(() => kafka)),
    ],
  });

  expect(app.get(OutboxSettings).OUTBOX_RETENTION_DAYS).toBe(12);
  expect(app.get(InboxSettings).INBOX_RETENTION_DAYS).toBe(13);
  expect(app.get(KafkaSettings).KAFKA_BROKERS).toEqual(kafka.kafkaBrokers);
  expect((await api.send('GET', '/ops/dead-letters')).status).toBe(200);
});

test('the search for @Recover methods passes over providers that are not instances', async () => {
  const values = [null, undefined, 0, 'text', Object.create(null), () => {}];
  const providers = values.map((value, index) => ({
    provide: `${index}`,
    useFactory: () => value,
  }));
  const { app } = await plainApp({ imports: await everything(), providers });
  expect(app.get(RecoverMethods).topics()).toEqual([]);
});
