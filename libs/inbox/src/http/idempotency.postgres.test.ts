import { Database } from '@app/database';
import { Body, Controller, Post } from '@nestjs/common';
import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { libraries, ownDataSource, plainApp } from '../../../../test/support/plain-app.js';
import { Idempotency, Idempotent, type IdempotentRequest } from './idempotency.js';
import { ReplyPruner } from './reply.pruner.js';

@Controller('tickets')
class Tickets {
  constructor(private readonly idempotency: Idempotency) {}

  @Post()
  buy(@Idempotent() request: IdempotentRequest, @Body() intent: object) {
    return this.idempotency.once(request, {
      scope: 'POST /tickets',
      intent,
      sharedTransaction: true,
      work: () => ({ id: randomUUID() }),
    });
  }
}

/** A guard that takes the user from a header, where a real one would verify a token. */
const signIn = {
  canActivate(context) {
    const request = context.switchToHttp().getRequest();
    request.user = JSON.parse(request.headers['x-user']);
    return true;
  },
};

async function start(options = {}) {
  const { api, app } = await plainApp({
    imports: [await ownDataSource(), ...libraries(options)],
    controllers: [Tickets],
    configure: (app) => app.useGlobalGuards(signIn),
  });
  const buy = (user, seat = 1) =>
    api.send('POST', '/tickets', {
      key: 'one-key',
      body: { seat },
      headers: { 'x-user': JSON.stringify(user) },
    });
  return Object.assign(buy, { app });
}

test.for([
  ['user.sub', {}, [{ sub: 'ann' }, { sub: 'bob' }, { sub: 'cy' }]],
  ['user.id', {}, [{ id: 0 }, { id: 1 }, { id: 2 }]],
  [
    'the caller option',
    { caller: ({ user }) => user.shop },
    ['a', 'b', 'c'].map((shop) => ({ sub: 'ann', shop })),
  ],
] as const)('callers named by %s can use one key, each for its own request', async (row) => {
  const [, options, [ann, bob, cy]] = row;
  const buy = await start(options);

  const replies = await Promise.all([buy(ann), buy(bob), buy(cy, 2)]);
  expect(replies.map(({ status }) => status)).toEqual([201, 201, 201]);
  expect(new Set(replies.map(({ body }) => body.id)).size).toBe(3);

  expect(await buy(bob)).toMatchObject({
    body: replies[1].body,
    headers: { 'idempotent-replayed': 'true' },
  });
  expect((await buy(ann, 2)).status).toBe(422);
});

test('a key that was stored before callers were named still answers its retry', async () => {
  const buy = await start();
  const first = await buy(null);

  expect((await buy({ sub: 'ann' })).body).toEqual(first.body);
  // Another request under that key is new work, and is remembered for its own caller.
  const other = await buy({ sub: 'bob' }, 2);
  expect(other.status).toBe(201);
  expect(other.body).not.toEqual(first.body);
  expect((await buy({ sub: 'bob' }, 2)).body).toEqual(other.body);
});

test('a signed-in user who has neither `sub` nor `id` is refused, and shares no keys', async () => {
  const buy = await start();
  expect((await buy({ userId: 'ann' })).status).toBe(500);
});

/** Ann's reply is 31 days old, Bob's 29. An event's result and many other replies are 31 days old too. */
async function afterAMonth(options) {
  const buy = await start(options);
  const database = buy.app.get(Database);
  const age = (days) =>
    database.query(
      `UPDATE applied_operations SET applied_at = applied_at - interval '${days} days'`,
    );
  await database.query(`
    INSERT INTO applied_operations (consumer_scope, operation_id, intent_fingerprint, result_json, operation_time)
    SELECT 'other', n, repeat('0', 1000), '{}', CASE n WHEN 0 THEN now() END FROM generate_series(0, 3000) AS n`);
  const ann = await buy({ sub: 'ann' });
  await age(2);
  const bob = await buy({ sub: 'bob' });
  await age(29);
  await buy.app.get(ReplyPruner).prune();
  const results = await database.query(
    'SELECT FROM applied_operations WHERE result_json IS NOT NULL',
  );
  return { buy, ann, bob, kept: results.length };
}

test('a reply past its retention is deleted, and its key never does the work again', async () => {
  const { buy, bob, kept } = await afterAMonth({ replyRetentionDays: 30 });
  expect(kept).toBe(2);
  expect(await buy({ sub: 'ann' })).toMatchObject({
    status: 410,
    body: expect.toSatisfy((body) => JSON.stringify(body).includes('no longer kept')),
  });
  expect((await buy({ sub: 'ann' }, 2)).status).toBe(422);
  expect((await buy({ sub: 'bob' })).body).toEqual(bob.body);
});

test('by default, a reply is kept for good', async () => {
  const { buy, ann, kept } = await afterAMonth({});
  expect(kept).toBe(3003);
  expect((await buy({ sub: 'ann' })).body).toEqual(ann.body);
});
