import { randomUUID } from 'node:crypto';
import { Advice } from '../../tools/stack/paths.js';
import type { Deployment } from './deployment.js';
import type { Client, Reply } from './http.js';
import { until } from './lab.js';

export const CUSTOMERS = 10_000;

const ITEMS = '[{"sku":"book","quantity":2,"unitPrice":1250}]';

export function anyCustomer(): string {
  return `cus_${Math.floor(Math.random() * CUSTOMERS)}`;
}

export function orderBody({
  customerId = anyCustomer(),
  items = ITEMS,
  paymentMethod = 'pm_ok',
} = {}): string {
  return `{"customerId":"${customerId}","currency":"EUR","paymentMethod":"${paymentMethod}","items":${items}}`;
}

export function expectStatus({ status, text }: Reply, expected: number): void {
  if (status !== expected) throw new Advice(`Expected ${expected}, but the reply was:\n${text}`);
}

export function idOf(reply: Reply): string {
  expectStatus(reply, 201);
  // A copy: a slice would keep the whole reply alive.
  return Buffer.from(/"id":"([^"]+)"/.exec(reply.text)![1]!, 'latin1').toString('latin1');
}

/** Places an order, and returns its ID. */
export async function place(
  deployment: Deployment,
  client: Client,
  body = orderBody(),
): Promise<string> {
  const id = idOf(await client.post('/orders', randomUUID(), body));
  deployment.accepted.push(id);
  return id;
}

/** Through the partial index that every contender has, so that it costs a millisecond or so. */
export async function countOpen(deployment: Deployment): Promise<number> {
  return deployment.ask(
    'orders',
    `SELECT count(*) FROM orders WHERE status <> 'paid' AND status IN ('pending', 'cancelling')`,
  );
}

export function allEnded(deployment: Deployment): Promise<void> {
  return until('every order to end', async () => (await countOpen(deployment)) === 0);
}
