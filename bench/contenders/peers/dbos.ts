import { DBOS } from '@dbos-inc/dbos-sdk';
import { KafkaReceiver } from '@dbos-inc/kafkajs-receive';
import type { KafkaMessage } from 'kafkajs';
import pg from 'pg';
import { variable, WRITES_ONE_ROW, type OrderPlaced } from '../common.js';
import { charge, reportReady, settle, type Statement } from './billing.js';

const QUEUE = 'billing';

const url = variable('DATABASE_URL');
const pool = new pg.Pool({ connectionString: url });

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

async function bill(_topic: string, _partition: number, message: KafkaMessage): Promise<void> {
  const event = JSON.parse(String(message.value)) as OrderPlaced;
  const operationId = String(message.headers?.ce_operationid);
  if (WRITES_ONE_ROW) return write(invoiceOnce(operationId, event));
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

DBOS.setConfig({ name: 'billing', systemDatabaseUrl: url });
await DBOS.launch();
// By default a queue is polled once a second, and then starts all that it holds at once.
await DBOS.registerQueue(QUEUE, { workerConcurrency: 500, minPollingIntervalMs: 100 });
reportReady();
