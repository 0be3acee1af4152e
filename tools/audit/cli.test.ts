import { execa } from 'execa';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test, vi } from 'vitest';
import { freePort } from '../stack/state.js';

vi.setConfig({ testTimeout: 30_000 });

const id = '0190a2b4-7c1d-7e5f-8a3b-4c5d6e7f8a9b';
const money = { amount: 100, currency: 'EUR' };
const order = { id, status: 'paid', total: 100, currency: 'EUR', customerId: 'c' };
const list = (...items) => ({ items, nextCursor: null });
const ledger = (...references) => ({
  charges: references.map((reference) => ({ reference, ...money })),
  refunds: [],
  nextCursor: null,
});
const ONE_PAID_ORDER = {
  '/orders': list(order),
  '/payments': list({ orderId: id, status: 'succeeded', ...money }),
  '/customers/c/balance': { balances: [{ currency: 'EUR', invoiced: 100, paid: 100 }] },
  '/control/ledger': ledger(id),
};

/** Runs the command on one server that stands for all three services. A number is a status. */
async function auditOf(changes, variables = {}) {
  const server = createServer(({ url, headers }, response) => {
    const found = { ...ONE_PAID_ORDER, ...changes }[url!.split('?')[0]!] ?? 404;
    const reply = headers.authorization === 'Bearer secret' ? found : 401;
    const status = typeof reply === 'number' ? reply : 200;
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(reply));
  }).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const url = `http://127.0.0.1:${(server.address() as any).port}`;
  const urls = { ORDERS_URL: url, BILLING_URL: url, PROVIDER_URL: url };
  const env = { ...urls, API_TOKEN: 'secret', PROVIDER_TOKEN: 'secret', ...variables };
  return execa('node', ['--import=tsx', 'tools/audit/cli.ts'], { env, all: true, reject: false });
}

test.for([
  [
    'a charge that names no order ID',
    { '/control/ledger': ledger(id, 'rent') },
    0,
    'ledgers agree',
  ],
  [
    'an order placed during the audit',
    { '/orders': list(), [`/orders/${id}`]: order },
    0,
    'ledgers agree',
  ],
  ['a charge for an order that is gone', { '/orders': list() }, 1, `lost: order ${id}, for which`],
  [
    'a second charge, with the ID in capitals',
    { '/control/ledger': ledger(id, id.toUpperCase()) },
    1,
    'duplicated: order',
  ],
  ['a provider with no ledger', { '/control/ledger': 404 }, 2, 'has no /control/ledger'],
  ['a service that fails', { '/payments': 503 }, 2, /billing service .* answered 503/],
  ['another service at the URL', { '/orders': 404 }, 2, 'Check ORDERS_URL'],
] as any[])('the audit judges %s', async ([, changes, exitCode, text]) => {
  const result = await auditOf(changes);
  expect(result.all).toMatch(text);
  expect(result.exitCode).toBe(exitCode);
});

test.for([
  ['BILLING_URL', `http://127.0.0.1:${await freePort()}`, /billing service .* does not answer/],
  ['BILLING_TOKEN', 'wrong', /billing service .* refuses the token/],
  ['ORDERS_URL', 'orders', 'ORDERS_URL must be like'],
] as any[])('the audit names the cause when %s is wrong', async ([name, value, text]) => {
  const result = await auditOf({}, { [name]: value });
  expect(result.all).toMatch(text);
  expect(result.exitCode).toBe(2);
});
