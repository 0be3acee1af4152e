import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { Api } from './api.js';
import { audit } from './audit.js';

const money = { amount: 100, currency: 'EUR' };
const order = {
  id: 'o',
  operationId: 'op',
  status: 'pending',
  total: 100,
  currency: 'EUR',
  createdAt: new Date(0),
};
const payment = { orderId: 'o', status: 'pending', ...money };

/** A service whose pipeline has these checks down, and whose list gives one page after another. */
async function service(down, ...pages) {
  const server = createServer(({ url }, response) => {
    const error = Object.fromEntries(down.map((check) => [check, { status: 'down' }]));
    const [status, body] =
      url === '/health/pipeline'
        ? [down.length > 0 ? 503 : 200, { error }]
        : [200, { items: pages.shift() ?? [], charges: [], refunds: [], nextCursor: null }];
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
  }).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  return new Api(`http://127.0.0.1:${(server.address() as any).port}`, {});
}

test.for([
  ['open while it waits in the outbox', ['connector'], [], [], 'pending'],
  ['open while it waits in Kafka', [], ['consumer'], [], 'pending'],
  ['open if it arrives just after a pause', [], [], [payment], 'pending'],
  ['open while billing retries it', [], [], [], 'pending', [{ operationId: 'op' }]],
  ['lost if billing retries only others', [], [], [], 'lost', [{ operationId: 'other' }]],
  ['lost if nothing holds it up', [], [], [], 'lost'],
  ['lost if only the provider is down', [], ['provider'], [], 'lost'],
] as any[])(
  'an old order that billing does not know is %s',
  async ([, inOrders, inBilling, atSecondLook, judgement, waiting = []]) => {
    const apis = {
      orders: await service(inOrders, [order]),
      billing: await service(inBilling, [], waiting, atSecondLook),
      provider: await service([]),
    };
    const result = await audit(apis, { graceMs: 0 });
    expect(result).toMatchObject({ pending: 0, lost: 0, [judgement]: 1 });
  },
);
