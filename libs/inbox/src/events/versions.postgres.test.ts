import { Database } from '@app/database';
import { defineEvent } from '@app/events';
import { Outbox } from '@app/outbox';
import { Controller } from '@nestjs/common';
import { randomUUID } from 'node:crypto';
import { afterAll, beforeEach, expect, test } from 'vitest';
import { z } from 'zod';
import {
  libraries,
  ownDataSource,
  plainApp,
  startPlainApp,
} from '../../../../test/support/plain-app.js';
import { Inbox, upgradeFrom } from './inbox.decorator.js';

const event = <Payload, Input>(type: string, schema: z.ZodType<Payload, Input>) =>
  defineEvent({ type, aggregate: 'tips', schema, key: () => 'all' });
const V1 = event('tip.given', z.object({ euros: z.number() }));
const V2 = event('tip.given.v2', z.object({ cents: z.int(), currency: z.string().default('EUR') }));
const Priced = event(
  'tip.priced',
  z.object({
    price: z.number().transform((euros) => euros * 100),
    at: z.iso.datetime().transform((text) => new Date(text)),
  }),
);
const handled: unknown[] = [];

@Controller()
class Tips {
  @Inbox(V2, {
    scope: 'tips.given',
    intent: ({ cents, currency }) => [cents, currency],
    versions: [upgradeFrom(V1, ({ euros }) => ({ cents: euros * 100, currency: 'EUR' }))],
  })
  given(tip: unknown) {
    handled.push(tip);
  }

  @Inbox(Priced, { scope: 'tips.priced', intent: ({ price }) => price })
  priced(tip: unknown) {
    handled.push(tip);
  }
}

const imports = [await ownDataSource(), ...libraries()];
const { app, apply } = await startPlainApp({ imports, controllers: [Tips] });
afterAll(() => app.close());
beforeEach(() => void handled.splice(0));

/** Adds an event to the outbox, and returns the payload that Debezium would publish. */
async function publish(type, payload) {
  const [database, operation] = [app.get(Database), { id: randomUUID(), time: new Date() }];
  await database.transaction(async (tx) => app.get(Outbox).add(tx, { type, operation, payload }));
  const sql = 'SELECT payload FROM outbox_events WHERE operation_id = $1';
  return (await database.query<any>(sql, [operation.id]))[0].payload;
}

test('an operation is applied once, in whichever version comes first', async () => {
  await apply(V2, { cents: 200 }, await apply(V1, { euros: 2 }));
  await apply(V1, { euros: 3 }, await apply(V2, { cents: 300 }));

  expect(handled).toEqual([200, 300].map((cents) => ({ cents, currency: 'EUR' })));
});

test('two versions of an operation that ask for different things are a conflict', async () => {
  const operation = await apply(V1, { euros: 2 });
  await expect(apply(V2, { cents: 201 }, operation)).rejects.toThrow('another intent');
});

test('two handlers with one scope are refused, and pointed to `versions`', async () => {
  @Controller()
  class Second {
    @Inbox(V1, { scope: 'tips.given', intent: () => 1 })
    given() {}
  }
  const parts = { imports: [await ownDataSource(), ...libraries()], controllers: [Tips, Second] };
  await expect(plainApp(parts)).rejects.toThrow('give one handler `versions`');
});

test('an event is published with its defaults, and without unknown fields', async () => {
  expect(await publish(V2, { cents: 5, secret: 'x' })).toEqual({ cents: 5, currency: 'EUR' });
});

test('a transform is applied once between the producer and the handler', async () => {
  const tip = { price: 2, at: '2027-01-02T03:04:05.000Z' };
  const published = await publish(Priced, tip);
  await apply(Priced, published);

  expect(published).toEqual(tip);
  expect(handled).toEqual([{ price: 200, at: new Date(tip.at) }]);
});
