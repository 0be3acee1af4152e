import { Database, DatabaseModule } from '@app/database';
import { defineEvent } from '@app/events';
import { OperationsModule } from '@app/service';
import { Controller } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import * as fc from 'fast-check';
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import { emptyDatabase } from '../../../../test/support/database.js';
import { messageOf, NoBroker } from '../../../../test/support/handlers.js';
import {
  Deliveries,
  Inbox,
  InboxModule,
  inboxSchema,
  NonRetryableError,
  Receiver,
  TryLater,
} from '../index.js';

const schema = z.object({ key: z.string(), id: z.string() });
const [Plain, Shared] = ['plain', 'shared'].map((type) =>
  defineEvent({ type, aggregate: 'notes', key: ({ key }) => key, schema }),
) as any[];

/** What each operation's handler does at its next calls. After the last, it succeeds. */
const scripts = new Map<string, string[]>();

async function handle({ key, id }, tx) {
  await tx.query('INSERT INTO notes (key, id) VALUES ($1, $2)', [key, id]);
  const step = scripts.get(id)!.shift();
  if (step === 'throws') throw new Error('A bug');
  if (step === 'later') throw new TryLater('Not yet', { afterMs: 20 });
  if (step === 'refuses') throw new NonRetryableError('Never');
  if (step === 'slow') await sleep(40);
  if (step === 'hangs') await new Promise(() => {});
}

@Controller()
class Notes {
  @Inbox(Plain, { scope: 'plain', intent: (event) => event })
  plain(event: any, tx) {
    return handle(event, tx);
  }

  @Inbox(Shared, { scope: 'shared', intent: (event) => event, sharedTransaction: true })
  shared(event: any, tx) {
    return handle(event, tx);
  }
}

async function startReplica() {
  const imports = [
    DatabaseModule.register([inboxSchema]),
    DatabaseModule.forRoot({ databaseIdleTimeoutMs: 250 }),
    OperationsModule.forRoot({ opsToken: 'unused' }),
    InboxModule,
  ];
  const strategy = new NoBroker();
  const app = await NestFactory.createMicroservice(
    { module: class Replica {}, imports, controllers: [Notes] },
    { strategy, logger: false, abortOnError: false },
  );
  onTestFinished(() => app.close());
  await app.listen();
  app.get(Receiver).bind(strategy.getHandlers());
  return app;
}

const operation = fc.record({
  key: fc.nat(5),
  type: fc.constantFrom(Plain, Shared),
  script: fc.oneof(
    { weight: 2, arbitrary: fc.constant<string[]>([]) },
    {
      weight: 1,
      arbitrary: fc.array(
        fc.constantFrom('throws', 'later', 'later', 'slow', 'slow', 'hangs', 'refuses'),
        { minLength: 1, maxLength: 2 },
      ),
    },
  ),
});
/** One replica's time with the partition. A zombie goes on with what it had fetched. */
const turn = fc.record({
  replica: fc.nat(1),
  rewind: fc.nat(5),
  batches: fc.array(fc.integer({ min: 1, max: 6 }), { minLength: 1, maxLength: 3 }),
  lastsMs: fc.nat(60),
  ends: fc.constantFrom('finishes', 'is revoked', 'becomes a zombie'),
});

test('whatever fails, hangs or comes again at two replicas, each operation is applied once, and each key in order', async () => {
  vi.stubEnv('DATABASE_URL', await emptyDatabase());
  const replicas = [await startReplica(), await startReplica()];
  const database = replicas[0]!.get(Database);
  await database.query('CREATE TABLE notes (position serial, key text, id text)');
  const seen = { parked: 0, applied: 0 };

  const property = fc.asyncProperty(
    fc.array(operation, { minLength: 15, maxLength: 30 }),
    fc.array(turn, { minLength: 1, maxLength: 5 }),
    async (operations, turns) => {
      const stream = randomUUID();
      const log = operations.map(({ key, type, script }) => {
        const payload = { key: `${stream}/${key}`, id: randomUUID() };
        scripts.set(payload.id, [...script]);
        return {
          ...payload,
          mayPark: script.includes('refuses'),
          message: messageOf(type, payload, { id: payload.id, time: new Date() }),
        };
      });
      let committed = 0;
      const all: Promise<unknown>[] = [];
      const last = { replica: 0, rewind: 0, batches: [log.length], lastsMs: 0, ends: 'finishes' };
      for (const { replica, rewind, batches, lastsMs, ends } of [...turns, last]) {
        const revoke = new AbortController();
        let [next, tail] = [Math.max(0, committed - rewind), Promise.resolve()];
        for (const size of batches) {
          const messages = log.slice(next, (next += size)).map(({ message }) => message);
          const [end, work] = [
            next,
            replicas[replica]!.get(Deliveries).deliver(stream, messages, revoke.signal),
          ];
          tail = Promise.all([tail, work]).then(() => void (committed = Math.max(committed, end)));
        }
        all.push(tail.catch(() => {}));
        await (ends === 'finishes' ? tail : sleep(lastsMs));
        if (ends === 'is revoked') revoke.abort();
      }
      await Promise.all(all);
      await expect
        .poll(() => database.query('SELECT FROM waiting_messages'), { timeout: 30_000 })
        .toEqual([]);

      const letters = await database.query<any>('SELECT operation_id AS id FROM dead_letters');
      const parked = log.filter(({ id }) => letters.some((letter) => letter.id === id));
      const notes = await database.query<any>(
        `SELECT key, id FROM notes WHERE key LIKE $1 || '%' ORDER BY key, position`,
        [stream],
      );
      const inOrder = (some) =>
        some.filter(({ id }) => !parked.some((each) => each.id === id)).map(({ id }) => id);
      expect(parked.filter(({ mayPark }) => !mayPark)).toEqual([]);
      expect(new Set(notes.map(({ id }) => id)).size).toBe(notes.length);
      expect(inOrder(notes)).toEqual(
        inOrder(log.toSorted((one, other) => one.key.localeCompare(other.key))),
      );
      seen.parked += parked.length;
      seen.applied += notes.length;
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 12, endOnFailure: true });
  expect(Math.min(seen.parked, seen.applied)).toBeGreaterThan(0);
});
