import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { OutboxSettings } from '../outbox.settings.js';
import { Connect } from './connect.js';
import { Names } from './names.js';

test("a managed Connect is called under its URL's path, with its URL's login", async () => {
  const echo = createServer(({ url, headers }, reply) =>
    reply.end(JSON.stringify([url, headers.authorization])),
  ).listen(0, '127.0.0.1');
  onTestFinished(() => void echo.close());
  await once(echo, 'listening');
  const { port } = echo.address() as { port: number };

  const connect = new Connect(
    new OutboxSettings({ CONNECT_URL: `http://shop:p%40ss@127.0.0.1:${port}/team/` }),
    new Names('orders'),
  );

  expect(await connect.call('GET', 'status')).toEqual([
    '/team/connectors/orders-outbox/status',
    `Basic ${btoa('shop:p@ss')}`,
  ]);
});
