import { uuidv7 } from 'uuidv7';
import { demand } from '../harness/audit.js';
import { chosen } from '../harness/contest.js';
import { Deployment } from '../harness/deployment.js';
import { now, type Lab } from '../harness/lab.js';
import { CONNECTIONS, floodWindows, measure, repeat, type Window } from '../harness/load.js';
import { anyCustomer, place } from '../harness/orders.js';
import { CONTENDERS } from '../options.js';
import { cpuOf } from '../results.js';
import { capacity } from './paid.js';

const TABLE = 'Microseconds of CPU for one order';
const ROWS_PER_INSERT = 500;

/** Where the CPU goes for one order, and the floors that Nest and Postgres set. */
export async function cpu(lab: Lab): Promise<void> {
  const add = (column: string, windows: Window[], only?: string[]): void => {
    const rates = windows.map(({ perSecond }) => perSecond);
    lab.results.add(TABLE, '(orders a second)', column, rates);
    for (const [name, samples] of cpuOf(windows)) {
      if (!only || only.includes(name)) lab.results.add(TABLE, name, column, samples);
    }
  };
  for (const contender of chosen(lab, ...CONTENDERS))
    add(contender, await capacity(lab, contender));

  const route = await Deployment.run(lab, { orders: 'bare-route', withoutOutbox: true }, (each) => {
    const client = each.client(CONNECTIONS);
    return floodWindows(each, client, () => place(each, client));
  });
  add('a bare Nest route', route, ['orders', 'load']);

  const insert = await Deployment.run(lab, { orders: 'orders', withoutOutbox: true }, insertRows);
  add('a bare multi-row insert', insert, ['postgres', 'load']);
}

async function insertRows(deployment: Deployment): Promise<Window[]> {
  const { lab } = deployment;
  let total = 0;
  const insertFor = async (ms: number): Promise<number> => {
    const before = total;
    for (const end = now() + ms; now() < end; total += ROWS_PER_INSERT) {
      const column = (make: () => string): string[] =>
        Array.from({ length: ROWS_PER_INSERT }, make);
      await deployment.sql(
        'orders',
        `INSERT INTO orders
           (id, operation_id, status, total, currency, customer_id, payment_method, items, created_at)
         SELECT id, id, 'pending', 2500, 'EUR', customer_id, 'pm_ok',
           '[{"sku":"book","quantity":2,"unitPrice":1250}]', now()
         FROM unnest($1::uuid[], $2::text[]) AS given (id, customer_id)`,
        [column(() => uuidv7()), column(anyCustomer)],
      );
    }
    return total - before;
  };
  await insertFor(1000);
  const ms = lab.options.seconds * 1000;
  const windows = await repeat(lab, () => measure(deployment, () => insertFor(ms)));
  demand(
    (await deployment.ask('orders', 'SELECT count(*) FROM orders')) === total,
    'rows are lost',
  );
  return windows;
}
