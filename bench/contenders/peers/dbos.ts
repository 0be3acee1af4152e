import { DBOS } from '@dbos-inc/dbos-sdk';
import { KafkaReceiver } from '@dbos-inc/kafkajs-receive';
import type { KafkaMessage } from 'kafkajs';
import pg from 'pg';
import { HANDLER, variable, type OrderPlaced } from '../common.js';
import { readThenWrite } from '../plain-handler.js';
import {
  charge,
  CONCURRENCY,
  CONNECTIONS,
  reportReady,
  settle,
  type Statement,
} from './billing.js';
import { managerOn } from './typeorm.js';

const QUEUE = 'billing';
const UNIQUE_VIOLATION = '23505';

const url = variable('DATABASE_URL');
/** DBOS and the steps share it, so that neither waits while the other has a connection to spare. */
const pool = new pg.Pool({ connectionString: url, max: CONNECTIONS });
if (HANDLER === 'plain') await pool.query('CREATE UNIQUE INDEX ON ledger_entries (order_id)');

/** A step may run again after a crash, so each statement is one that can be repeated. */
function write(statement: Statement): Promise<void> {
  const step = async (): Promise<void> => {
    await pool.query(...statement);
  };
  return DBOS.runStep(step, { name: 'write', retriesAllowed: true });
}

function invoiceOnce(operationId: string, event: OrderPlaced): Statement {
  return [
    `WITH claim AS (
       INSERT INTO applied_operations VALUES ('billing.invoice', $1, '')
       ON CONFLICT DO NOTHING RETURNING 1)
     INSERT INTO ledger_entries (customer_id, order_id, currency, invoiced, paid)
     SELECT $2, $3, $4, $5, 0 FROM claim`,
    [operationId, event.customerId, event.orderId, event.currency, event.amount],
  ];
}

/** A unique key catches a repeat, which saves the round trips of a transaction. */
async function invoicePlainly(event: OrderPlaced): Promise<void> {
  const client = await pool.connect();
  try {
    await readThenWrite(managerOn(client), event);
  } catch (error) {
    if ((error as { code?: string }).code !== UNIQUE_VIOLATION) throw error;
  } finally {
    client.release();
  }
}

async function bill(_topic: string, _partition: number, message: KafkaMessage): Promise<void> {
  const event = JSON.parse(String(message.value)) as OrderPlaced;
  const operationId = String(message.headers?.ce_operationid);
  if (HANDLER === 'row') return write(invoiceOnce(operationId, event));
  if (HANDLER === 'plain')
    return DBOS.runStep(() => invoicePlainly(event), { name: 'invoice', retriesAllowed: true });
  const outcome = await DBOS.runStep(() => charge(operationId, event), {
    name: 'charge',
    retriesAllowed: true,
  });
  await write(settle(operationId, event, outcome));
}

new KafkaReceiver({ brokers: [variable('KAFKA_BROKERS')] }).registerConsumer(
  DBOS.registerWorkflow(bill, { name: 'bill' }),
  'orders.events',
  { name: 'bill', queueName: QUEUE, config: { groupId: variable('KAFKA_GROUP_ID') } },
);

DBOS.setConfig({ name: 'billing', systemDatabaseUrl: url, systemDatabasePool: pool });
await DBOS.launch();
// By default a queue is polled once a second, and then starts all that it holds at once.
await DBOS.registerQueue(QUEUE, { workerConcurrency: CONCURRENCY, minPollingIntervalMs: 100 });
reportReady();
