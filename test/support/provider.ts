import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { provider } from './system.js';

/** Charges an order at the provider, without billing. */
export const chargeByHand = ({ id, total, currency }, key: string = randomUUID()) =>
  provider.post(
    '/v1/charges',
    { amount: total, currency, paymentMethod: 'pm_ok', reference: id },
    key,
  );

/** Returns a URL for the provider, behind which `handle` decides when each request goes through. */
export async function relayToProvider(handle: (body: Buffer, forward) => Promise<any>) {
  const server = createServer((request, response) => {
    const relay = async () => {
      const body = await buffer(request);
      const reply = await handle(body, () =>
        provider.send(request.method, request.url, {
          body: body.length > 0 ? body : undefined,
          key: request.headers['idempotency-key'],
        }),
      );
      response.writeHead(reply.status).end(JSON.stringify(reply.body));
    };
    relay().catch(() => response.destroy());
  }).listen(0, '127.0.0.1');
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, 'listening');
  return `http://127.0.0.1:${(server.address() as any).port}`;
}

/** Acts as the bank. */
export const settle = ({ id }, kind, outcome, webhook = true) =>
  provider.post('/control/settle', { reference: id, kind, outcome, webhook });
