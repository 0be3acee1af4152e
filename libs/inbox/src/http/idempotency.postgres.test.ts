import { Body, Controller, Post } from '@nestjs/common';
import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { libraries, ownDataSource, plainApp } from '../../../../test/support/plain-app.js';
import { Idempotency, Idempotent, type IdempotentRequest } from './idempotency.js';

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
  const { api } = await plainApp({
    imports: [await ownDataSource(), ...libraries(options)],
    controllers: [Tickets],
    configure: (app) => app.useGlobalGuards(signIn),
  });
  return (user, seat = 1) =>
    api.send('POST', '/tickets', {
      key: 'one-key',
      body: { seat },
      headers: { 'x-user': JSON.stringify(user) },
    });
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
