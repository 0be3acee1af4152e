import type { Message, Sender } from 'kafkajs';
import kafkajs from 'kafkajs';
import { randomUUID } from 'node:crypto';
import { uuidv7 } from 'uuidv7';
import { demand } from './audit.js';
import type { Deployment } from './deployment.js';
import { PARTITIONS, until, type Lab } from './lab.js';
import { measure, repeat, warmUp, type Window } from './load.js';
import { anyCustomer } from './orders.js';

/** Under Kafka's 1 MiB for a batch, even if all go to one partition. */
const RECORDS_PER_SEND = 1500;
const FIRST_BACKLOG = 1000;

export const createPartitioner = kafkajs.Partitioners.DefaultPartitioner;

/** A record as the connector would publish it. */
export function event(type: string, operationId: string, changes: object = {}): Message {
  const payload = {
    orderId: uuidv7(),
    customerId: anyCustomer(),
    amount: 2500,
    currency: 'EUR',
    paymentMethod: 'pm_ok',
    ...changes,
  };
  const time = new Date().toISOString();
  return {
    key: payload.orderId,
    value: JSON.stringify(payload),
    headers: {
      ce_id: randomUUID(),
      ce_type: type,
      ce_time: time,
      ce_operationid: operationId,
      ce_operationtime: time,
      ce_specversion: '1.0',
      ce_source: '/bench',
      'content-type': 'application/json',
    },
  };
}

export const placed = (changes?: object): Message => event('order.placed', uuidv7(), changes);

export async function send(
  sender: Sender,
  topic: string,
  count: number,
  make: (index: number) => Message,
): Promise<void> {
  for (let sent = 0; sent < count; sent += RECORDS_PER_SEND) {
    const length = Math.min(RECORDS_PER_SEND, count - sent);
    await sender.send({ topic, messages: Array.from({ length }, (_, i) => make(sent + i)) });
  }
}

export interface Backlog {
  make: (index: number) => Message;
  /** How many of so many records write a row, and how many are set aside. */
  expect?: (count: number) => { rows: number; parked: number };
}

const ORDINARY: Backlog = { make: () => placed() };

/** Ordinary records, but for one in a hundred that cannot be applied. */
export function oneInAHundred(poison: () => Message): Backlog {
  return {
    make: (index) => (index % 100 === 0 ? poison() : placed()),
    expect: (count) => ({ rows: count - count / 100, parked: count / 100 }),
  };
}

/**
 * Events a second through billing's handler of one row. Each backlog is written in a Kafka
 * transaction, so that it appears all at once, and is timed until its last row has committed.
 */
export async function drain(deployment: Deployment, backlog = ORDINARY): Promise<Window[]> {
  const { lab } = deployment;
  const { make, expect = (count: number) => ({ rows: count, parked: 0 }) } = backlog;
  const producer = transactionalProducer(lab);
  await producer.connect();
  const ask = (sql: string): Promise<number> => deployment.ask('billing', sql);
  const rowsNow = (): Promise<number> => ask('SELECT count(*) FROM ledger_entries');
  const parkedNow = (): Promise<number> =>
    ask('SELECT (SELECT count(*) FROM dead_letters) + (SELECT count(*) FROM waiting_messages)');
  let [rows, parked] = [await rowsNow(), backlog.expect ? await parkedNow() : 0];

  async function once(count: number): Promise<Window> {
    const transaction = await producer.transaction();
    await send(transaction, 'orders.events', count, make);
    // A new operation ends each partition, so that even a backlog of duplicates has a last row.
    await send(transaction, 'orders.events', PARTITIONS, (partition) => ({
      ...placed(),
      partition,
    }));
    const expected = expect(count);
    parked += expected.parked;
    const last = await ask('SELECT coalesce(max(id), 0) FROM ledger_entries');
    const due = expected.rows + PARTITIONS;
    rows += due;
    return measure(deployment, async () => {
      await transaction.commit();
      // The sequence is cheap to read, and runs ahead of the rows.
      const isDrained = async (): Promise<boolean> =>
        (await ask('SELECT last_value FROM ledger_entries_id_seq')) >= last + due &&
        (await ask(`SELECT count(*) FROM ledger_entries WHERE id > ${last}`)) >= due;
      await until('the backlog to drain', isDrained, { everyMs: 25 });
      return count + PARTITIONS;
    });
  }

  let { perSecond } = await once(FIRST_BACKLOG);
  const lasting = (seconds: number): number => Math.ceil((perSecond * seconds) / 100) * 100;
  await warmUp(lab, async (ms) => {
    const count = lasting(ms / 1000);
    ({ perSecond } = await once(count));
    return count;
  });
  const windows = await repeat(lab, () => once(lasting(lab.options.seconds)));
  await producer.disconnect();

  if (parked) await until('the poison to be set aside', async () => (await parkedNow()) >= parked);
  const distinct = await ask('SELECT count(DISTINCT order_id) FROM ledger_entries');
  const stored = await rowsNow();
  demand(stored === rows && distinct === rows, `${stored} rows of ${distinct} orders, not ${rows}`);
  if (parked) demand((await parkedNow()) === parked, `not ${parked} messages set aside`);
  return windows;
}

export function transactionalProducer({ kafka }: Lab): kafkajs.Producer {
  return kafka.producer({
    transactionalId: randomUUID(),
    idempotent: true,
    maxInFlightRequests: 1,
    createPartitioner,
    // Kafka refuses a new transaction while it is still writing the markers of the last one.
    retry: { retries: 30, initialRetryTime: 2, maxRetryTime: 500 },
  });
}
