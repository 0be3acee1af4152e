import { Kafka } from 'kafkajs';
import pg from 'pg';
import {
  createReplicationSemaphoreConcurrencyController,
  DatabaseSetup,
  executeTransaction,
  getDefaultLogger,
  initializeMessageStorage,
  initializeReplicationMessageListener,
} from 'pg-transactional-outbox';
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

// Each message is handled on a connection of its own. The rest store what Kafka delivers.
const handler = { connectionString: variable('DATABASE_URL'), max: CONCURRENCY };
const listener = { connectionString: variable('REPLICATION_URL') };
const database = new URL(handler.connectionString).pathname.slice(1);
const config = {
  outboxOrInbox: 'inbox' as const,
  dbHandlerConfig: handler,
  dbListenerConfig: listener,
  settings: {
    dbSchema: 'public',
    dbTable: 'inbox',
    dbPublication: 'inbox',
    dbReplicationSlot: `${database}_inbox`,
    enableMaxAttemptsProtection: true,
    // It would cost each message a further transaction.
    enablePoisonousMessageProtection: false,
    messageCleanupIntervalInMs: 0,
  },
};

const pool = new pg.Pool({ ...handler, max: CONNECTIONS - CONCURRENCY, pipeline: true });
const table = { database, schema: 'public', table: 'inbox', listenerRole: `${database}_cdc` };
await pool.query(DatabaseSetup.dropAndCreateTable({ ...table, outboxOrInbox: 'inbox' }));
await pool.query(`CREATE PUBLICATION inbox FOR TABLE inbox WITH (publish = 'insert')`);
await new pg.Pool(listener).query(`SELECT pg_create_logical_replication_slot($1, 'pgoutput')`, [
  config.settings.dbReplicationSlot,
]);

function invoice({ customerId, orderId, currency, amount }: OrderPlaced): Statement {
  return [
    `INSERT INTO ledger_entries (customer_id, order_id, currency, invoiced, paid)
     VALUES ($1, $2, $3, $4, 0)`,
    [customerId, orderId, currency, amount],
  ];
}

const logger = getDefaultLogger('inbox');
// Replication can show a row before a query does. The library then logs that, and drops the message.
logger.warn = (message: unknown, text?: string): void => {
  if (!text?.endsWith('MESSAGE_NOT_FOUND')) return console.warn(text, message);
  const again = `WITH old AS (DELETE FROM inbox WHERE id = $1 RETURNING *) INSERT INTO inbox TABLE old`;
  setTimeout(() => void pool.query(again, [(message as { id: string }).id]), 100);
};
initializeReplicationMessageListener(
  config,
  {
    async handle({ id, payload }, client) {
      const event = payload as OrderPlaced;
      if (HANDLER === 'plain') return readThenWrite(managerOn(client as pg.PoolClient), event);
      const statement =
        HANDLER === 'row' ? invoice(event) : settle(id, event, await charge(id, event));
      await client.query(...statement);
    },
  },
  logger,
  { concurrencyStrategy: createReplicationSemaphoreConcurrencyController(CONCURRENCY) },
);

// The library leaves it to its user to fill the inbox. Here a whole batch is pipelined, and shares
// one commit.
const store = initializeMessageStorage(config, logger);
const consumer = new Kafka({ brokers: [variable('KAFKA_BROKERS')] }).consumer({
  groupId: variable('KAFKA_GROUP_ID'),
});
await consumer.connect();
await consumer.subscribe({ topic: 'orders.events', fromBeginning: true });
await consumer.run({
  partitionsConsumedConcurrently: 6,
  eachBatch: async ({ batch }) =>
    executeTransaction(await pool.connect(), async (client) => {
      const placed = batch.messages.filter(
        ({ headers }) => String(headers?.ce_type) === 'order.placed',
      );
      const messages = placed.map(({ key, value, headers }) => ({
        id: String(headers?.ce_operationid),
        aggregateType: 'orders',
        aggregateId: String(key),
        messageType: String(headers?.ce_type),
        payload: JSON.parse(String(value)) as unknown,
      }));
      await Promise.all(messages.map((message) => store(message, client)));
    }),
});
reportReady();
