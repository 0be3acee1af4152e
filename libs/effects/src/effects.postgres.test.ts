import { Database, DatabaseModule, DatabaseSettings, migrate } from '@app/database';
import { NestFactory } from '@nestjs/core';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { emptyDatabase } from '../../../test/support/database.js';
import { runSql } from '../../../tools/stack/clients.js';
import { EffectObserver, EffectsModule, effectsSchema, EffectsService } from './index.js';

/** Runs the effects module on a database of its own, with a provider whose `send` is given. */
async function startEffects(send, observer?, url?: string) {
  vi.stubEnv('DATABASE_URL', url ?? (await emptyDatabase()));
  onTestFinished(() => void vi.unstubAllEnvs());
  class FakeProvider {
    contract = async () => ({ keyRetentionMs: 3_600_000, lookupLagMs: 0 });
    lookup = async () => undefined;
    search = async () => [];
    close = async () => ({ kind: 'spent', detail: '' }) as const;
    send = send;
  }
  const app = await NestFactory.createApplicationContext(
    {
      module: class App {},
      imports: [DatabaseModule.register([effectsSchema]), EffectsModule.register(FakeProvider)],
      providers: observer
        ? [{ provide: EffectObserver, useValue: { onEffectChange: observer } }]
        : [],
    },
    { logger: false, abortOnError: false },
  );
  onTestFinished(() => app.close());
  const database = app.get(Database);
  const start = (...ids) =>
    database.transaction(async (tx) => {
      for (const id of ids)
        app.get(EffectsService).start(tx, { id, time: new Date() }, { kind: 'email' });
    });
  return { database, start };
}

const succeed = async ({ key }) => ({
  kind: 'succeeded',
  receipt: { id: key, createdAt: '', matches: true },
});
const until = (read, expected) => expect.poll(read, { timeout: 30_000 }).toEqual(expected);

test('a service with effects and no observer refuses to start, and says what to add', async () => {
  await expect(startEffects(succeed)).rejects.toThrow('provide: EffectObserver');
});

test("an async observer's write commits with the outcome", async () => {
  const { database, start } = await startEffects(succeed, async (tx, _before, after) => {
    await sleep(50);
    await tx.query('INSERT INTO seen VALUES ($1)', [after.status]);
  });
  await database.query('CREATE TABLE seen (status text)');
  await start('1');
  await until(
    () => database.query('SELECT status FROM external_effects'),
    [{ status: 'succeeded' }],
  );
  expect(await database.query('SELECT status FROM seen')).toEqual([{ status: 'succeeded' }]);
});

test('when only sending is down, retries slow to one at a time, and all finish afterwards', async () => {
  let [isDown, sends] = [true, 0];
  const { database, start } = await startEffects(
    (call) => (sends++, isDown ? Promise.reject(new Error('502')) : succeed(call)),
    () => {},
  );
  const count = async (where) =>
    (await database.query(`SELECT FROM external_effects WHERE ${where}`)).length;
  await start(...Array.from({ length: 200 }, (_, id) => `${id}`));
  await until(() => count('failing'), 200);
  // Each effect's own back-off would have let it try again by now.
  await until(
    () => count(`due_at < now() - interval '1 s'`).then((overdue) => overdue > 150),
    true,
  );
  expect(sends).toBeLessThan(3 * 200 + 40);
  isDown = false;
  await until(() => count(`status = 'succeeded'`), 200);
});

test('effects stored under the first schema finish', async () => {
  const url = await emptyDatabase();
  const first = { entities: [], migrations: effectsSchema.migrations.slice(0, 1) };
  await migrate(new DatabaseSettings({ DATABASE_URL: url }), [first]);
  await runSql(
    url,
    `INSERT INTO external_effects (id, operation_id, request, authorised_at, status, goal, sealed, version)
     SELECT id, id, '{"kind": "email"}', now(), status, goal, sealed, version FROM (VALUES
       ('1', 'pending', 'perform', false, 0), ('2', 'unknown', 'perform', false, 3),
       ('3', 'unknown', 'renew', true, 5), ('4', 'unknown', 'abort', false, 2),
       ('5', 'unknown', 'perform', true, 4)) AS old (id, status, goal, sealed, version)`,
  );
  const { database } = await startEffects(succeed, () => {}, url);
  await until(
    () => database.query(`SELECT string_agg(status, ' ' ORDER BY id) AS all FROM external_effects`),
    [{ all: 'succeeded succeeded succeeded aborted review' }],
  );
});
