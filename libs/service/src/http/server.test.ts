import { Controller, Get, Post, Req } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { once } from 'node:events';
import { connect } from 'node:net';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { OpsController } from '../ops/ops-controller.decorator.js';
import { OperationsModule } from '../ops/operations.module.js';
import { ServiceModule } from '../service.module.js';
import { LIMITS } from './limits.js';
import { createServer } from './server.js';

let held: (() => void)[];

@Controller()
class Routes {
  @Post(['echo', 'provider-webhooks/echo'])
  echo(@Req() request) {
    return { body: request.body, raw: request.rawBody?.toString() };
  }

  @Post('hold')
  hold() {
    return new Promise<void>((resolve) => held.push(resolve));
  }
}

@OpsController('ping')
class Ping {
  @Get()
  ping() {}
}

afterEach(() => void vi.unstubAllEnvs());

async function serve(limits = {}, variables = {}) {
  held = [];
  for (const [name, value] of Object.entries({ API_TOKEN: 'api', OPS_TOKEN: 'ops', ...variables }))
    vi.stubEnv(name, value);
  const app = await NestFactory.create(
    { module: class {}, imports: [ServiceModule, OperationsModule], controllers: [Routes, Ping] },
    createServer({ ...LIMITS, ...limits }),
    { logger: false, bodyParser: false, abortOnError: false },
  );
  onTestFinished(() => app.close());
  await app.listen(0, '127.0.0.1');
  const server = app.getHttpServer();
  const accepted: any[] = [];
  server.on('connection', (socket) => accepted.push(socket));

  /** Opens a connection, and returns once the service has read what it wrote. */
  async function open(text = '') {
    const socket = connect(server.address().port, '127.0.0.1').on('error', () => {});
    onTestFinished(() => void socket.destroy());
    let received = '';
    socket.on('data', (chunk) => (received += chunk.toString()));
    await once(socket, 'connect');
    const port = socket.localPort;
    const peer = await vi.waitUntil(() => accepted.find((each) => each.remotePort === port), QUICK);
    socket.write(text);
    await vi.waitUntil(() => peer.bytesRead === text.length || received, QUICK);
    const reply = () => vi.waitUntil(() => received, QUICK);
    return { socket, peer, reply, received: () => received };
  }
  const statusOf = async (text) => Number((await (await open(text)).reply()).slice(9, 12));
  return { open, statusOf };
}

const QUICK = { interval: 5, timeout: 4000 };
const get = (path, token = 'api') =>
  `GET ${path} HTTP/1.1\r\nhost: test\r\nauthorization: Bearer ${token}\r\n\r\n`;
const post = (path, body = '{}', { type = 'application/json', token = 'api' } = {}) =>
  `POST ${path} HTTP/1.1\r\nhost: test\r\nauthorization: Bearer ${token}\r\n` +
  `content-type: ${type}\r\ncontent-length: ${body.length}\r\n\r\n${body}`;
const padded = (length) => '{}'.padEnd(length);
const stalled = (length) => post('/provider-webhooks/echo', padded(length + 1)).slice(0, -1);

describe('a body', () => {
  test.for([
    ['/echo', 'application/x-www-form-urlencoded', '', 201],
    ['/echo', 'text/plain', '', 201],
    ['/echo', 'application/json', '', 201],
    ['/echo', 'application/x-www-form-urlencoded', '{}', 415],
    ['/nowhere', 'text/plain', 'text', 404],
  ] as const)('to %s as %s, of "%s", gets %i', async ([path, type, body, status]) => {
    const { statusOf } = await serve();
    expect(await statusOf(post(path, body, { type }))).toBe(status);
  });

  test('of a webhook needs no token, and keeps its bytes', async () => {
    const { open } = await serve();
    const { reply } = await open(post('/provider-webhooks/echo', '{ "a": 1 }', { token: '' }));
    expect(await reply()).toContain(JSON.stringify({ body: { a: 1 }, raw: '{ "a": 1 }' }));
  });
});

describe('a token', () => {
  test.for([
    ['before', { API_TOKEN: 'old' }, [201, 401]],
    ['during', { API_TOKEN: 'old', API_TOKEN_SECONDARY: 'new' }, [201, 201]],
    ['after', { API_TOKEN: 'new', API_TOKEN_SECONDARY: '' }, [401, 201]],
  ] as const)('%s a rotation', async ([, variables, expected]) => {
    const { statusOf } = await serve({}, variables);
    const statuses = ['old', 'new', ''].map((token) => statusOf(post('/echo', '{}', { token })));
    expect(await Promise.all(statuses)).toEqual([...expected, 401]);
  });

  test('and its secondary open their own routes and no others', async () => {
    const { statusOf } = await serve({}, { API_TOKEN_SECONDARY: 'a', OPS_TOKEN_SECONDARY: 'o' });
    const statuses = ['ops', 'o', 'a'].map((token) => statusOf(get('/ops/ping', token)));
    expect(await Promise.all(statuses)).toEqual([200, 200, 401]);
    expect(await statusOf(post('/echo', '{}', { token: 'o' }))).toBe(401);
  });

  test('of the demo is refused as a secondary too', async () => {
    await expect(
      serve({}, { DEMO_MODE: '', API_TOKEN_SECONDARY: 'demo-api-token' }),
    ).rejects.toThrow('API_TOKEN_SECONDARY: Is a public demo token');
  });
});

describe('past the limit', () => {
  test('on bytes, the oldest stalled upload gets 503, and whole requests are served', async () => {
    const { open, statusOf } = await serve({ bufferedBytes: 25_000 });
    const [first, second] = [await open(stalled(10_000)), await open(stalled(10_000))];
    expect(await statusOf(post('/echo', padded(10_000)))).toBe(201);
    expect(await first.reply()).toMatch(/^HTTP\/1.1 503[^]*retry-after: 1[^]*request bodies/);
    await vi.waitUntil(() => first.peer.destroyed);
    expect(await statusOf(get('/health/ready'))).toBe(200);
    second.socket.write(' ');
    expect(await second.reply()).toMatch(/^HTTP\/1.1 201/);
  });

  test('on bytes, a body counts until its reply, and one that is refused is never handled', async () => {
    const { open, statusOf } = await serve({ bufferedBytes: 15_000 });
    const first = await open(post('/hold', padded(10_000)));
    expect(await statusOf(post('/hold', padded(10_000)))).toBe(503);
    held[0]!();
    await first.reply();
    expect(await statusOf(post('/echo', padded(10_000)))).toBe(201);
    expect(held).toHaveLength(1);
  });

  test('on requests, that route answers 503, and the others go on', async () => {
    const { open, statusOf } = await serve({ requestsInProgress: 2 });
    const [first] = [await open(post('/hold')), await open(post('/hold'))];
    const refused = await open(post('/hold'));
    expect(await refused.reply()).toMatch(/^HTTP\/1.1 503[^]*retry-after: 1/);
    expect(refused.peer.isPaused()).toBe(true);
    expect([await statusOf(post('/echo')), await statusOf(get('/health/live'))]).toEqual([
      201, 200,
    ]);

    held[0]!();
    await first.reply();
    refused.socket.write(post('/hold'));
    await vi.waitUntil(() => held.length === 3, QUICK);
  });

  test('on requests, many refusals shorten the queue, but never to nothing', async () => {
    const { open, statusOf } = await serve({ requestsInProgress: 4 });
    const working = await Promise.all([1, 2, 3, 4].map(() => open(post('/hold'))));
    const refusals = await Promise.all([1, 2, 3, 4].map(() => open()));
    vi.useFakeTimers({ toFake: ['setTimeout'] });
    onTestFinished(() => void vi.useRealTimers());
    for (const { socket } of refusals) await once(socket.end(post('/hold')), 'data');
    for (const finish of held) finish();
    await Promise.all(working.map(({ reply }) => reply()));

    await open(post('/hold'));
    expect([held.length, await statusOf(post('/hold'))]).toEqual([5, 503]);
    vi.advanceTimersByTime(1000);
    await open(post('/hold'));
    expect(held).toHaveLength(6);
  });

  test('a client that pipelines and leaves gives back all that it held', async () => {
    const { open } = await serve({ requestsInProgress: 3, bufferedBytes: 20_000 });
    const three = post('/hold', padded(5000)).repeat(3);
    const { socket, peer } = await open(three);
    socket.destroy();
    await once(peer, 'close');
    await open(three);
    await vi.waitUntil(() => held.length === 6, QUICK);
  });

  test('on connections, the one that has waited longest is closed, and never one at work', async () => {
    const { open, statusOf } = await serve({ connections: 3 });
    const [working, upload, silent] = [
      await open(post('/hold')),
      await open(stalled(10)),
      await open(),
    ];
    expect(await statusOf(get('/health/ready'))).toBe(200);
    const areClosed = () => [working, upload, silent].map(({ peer }) => peer.destroyed);
    expect(areClosed()).toEqual([false, true, false]);
    expect(await statusOf(get('/health/ready'))).toBe(200);
    expect(areClosed()).toEqual([false, true, true]);
    held[0]!();
    expect(await working.reply()).toMatch(/^HTTP\/1.1 201/);
  });
});
