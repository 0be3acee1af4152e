// Billing's own work, for both peers: as cheap as it can be, so that the library is what is measured.
import { createServer } from 'node:http';
import { request } from 'undici';
import {
  chargeRequest,
  CHARGES_URL,
  outcomeOf,
  variable,
  type OrderPlaced,
  type Outcome,
} from '../common.js';

/** From bench/tuning.json: messages at a time, and connections to Postgres in all. */
export const CONCURRENCY = Number(variable('CONCURRENCY'));
export const CONNECTIONS = Number(variable('DATABASE_POOL_SIZE'));

export type Statement = [sql: string, parameters: (string | number)[]];

export async function charge(operationId: string, event: OrderPlaced): Promise<Outcome> {
  const { statusCode, body } = await request(CHARGES_URL, chargeRequest(operationId, event));
  await body.json();
  return outcomeOf(statusCode);
}

/** The payment, its ledger entry and its event, in one statement. */
export function settle(operationId: string, event: OrderPlaced, outcome: Outcome): Statement {
  return [
    `WITH payment AS (
       INSERT INTO payments (order_id, operation_id, customer_id, amount, currency, status)
       VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING RETURNING *),
     entry AS (
       INSERT INTO ledger_entries (customer_id, order_id, currency, invoiced, paid)
       SELECT customer_id, order_id, currency, amount, amount FROM payment WHERE status = 'succeeded')
     INSERT INTO outbox_events
       (aggregate_type, aggregate_id, event_type, payload, operation_id, operation_time)
     SELECT 'payments', order_id, 'payment.' || status,
       json_build_object(
         'orderId', order_id, 'customerId', customer_id, 'amount', amount, 'currency', currency),
       operation_id || ':' || status, now()
     FROM payment`,
    [event.orderId, operationId, event.customerId, event.amount, event.currency, outcome],
  ];
}

export function reportReady(): void {
  createServer((_, reply) => reply.end()).listen(Number(variable('PORT')), variable('HOST'));
}
