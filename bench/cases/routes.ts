import { audit, type Api } from '@app/audit';
import { randomInt, randomUUID } from 'node:crypto';
import { apiOf, apisOf } from '../../tools/stack/clients.js';
import { demand } from '../harness/audit.js';
import { createPartitioner, placed, send } from '../harness/backlog.js';
import { Deployment, PAIRS } from '../harness/deployment.js';
import { now, until, type Lab } from '../harness/lab.js';
import { repeat } from '../harness/load.js';
import { CUSTOMERS } from '../harness/orders.js';
import { seededId, seedPaid } from '../harness/seed.js';
import { percentile } from '../results.js';

const SMALL = 1000;
const CALLS = 15;
const LETTERS = 500;
const EXPIRED = 50_000;

type Add = (row: string, samples: number[]) => unknown;

/** Every route but `POST /orders`, on small tables and on large ones. */
export async function routes(lab: Lab): Promise<void> {
  for (const count of [SMALL, lab.options.orders]) {
    const seed = (deployment: Deployment): Promise<void> => seedPaid(deployment, count);
    const add: Add = (row, samples) =>
      lab.results.add(
        'Milliseconds for other routes',
        row,
        `${count.toLocaleString('en')} orders`,
        samples,
      );
    await Deployment.run(lab, { ...PAIRS.ours, seed }, async (deployment) => {
      const start = now();
      const { ok, orders, examples } = await audit(apisOf(lab.stack));
      demand(ok && orders === count, examples.join('; '));
      add('The audit, once', [now() - start]);
      await deadLetters(deployment, add);
      await requests(deployment, count, add);
      await pruning(deployment, add);
    });
  }
}

async function timed(work: () => Promise<unknown>): Promise<number> {
  const start = now();
  await work();
  return now() - start;
}

async function requests({ lab }: Deployment, count: number, add: Add): Promise<void> {
  const { stack } = lab;
  const { orders, billing } = apisOf(stack);
  const fill = (route: string, n: number): string =>
    route
      .replace(/:(order|operation|payment)\b/, (_, kind: 'order') => seededId(kind, n))
      .replace(':customer', `cus_${n % CUSTOMERS}`);
  const time = async (name: string, api: Api, route: string): Promise<void> => {
    const [method, path] = route.split(' ') as ['GET' | 'POST', string];
    const window = async (): Promise<number> => {
      const times: number[] = [];
      while (times.length < CALLS) {
        const url = fill(path, randomInt(count));
        times.push(await timed(() => api.expect(method, url, { key: randomUUID() })));
      }
      return percentile(times, 0.5);
    };
    await window();
    add(`${name} \`${route}\``, await repeat(lab, window));
  };

  const shared = ['/ops/dead-letters', '/ops/outbox?aggregateId=:order', '/ops/retention'];
  shared.push('/ops/consumer', '/metrics', '/health/ready', '/health/pipeline');
  const own = {
    orders: ['/orders/:order', '/orders', '/orders?status=paid', '/orders?status=pending'],
    billing: ['/payments/:payment', '/payments', '/payments?status=succeeded'],
  };
  own.orders.push('/orders?customerId=:customer&limit=1');
  own.billing.push('/payments?status=needs_review', '/payments?orderId=:order');
  own.billing.push('/customers/:customer/balance', '/ops/operations/:operation');
  for (const path of [...own.orders, ...shared]) await time('orders', orders, `GET ${path}`);
  for (const path of [...own.billing, ...shared]) await time('billing', billing, `GET ${path}`);
  if (stack.names.includes('demo')) {
    await stack.start('demo');
    await time('demo', apiOf(stack, 'demo'), 'GET /trace/:order');
    await stack.stop('demo');
  }
}

/** The letters cannot be read, so each redrive passes all of them through the inbox again. */
async function deadLetters(deployment: Deployment, add: Add): Promise<void> {
  const { lab } = deployment;
  const producer = lab.kafka.producer({ createPartitioner });
  await producer.connect();
  await send(producer, 'orders.events', LETTERS, () => ({ ...placed(), value: '{' }));
  await producer.disconnect();
  const parked = (): Promise<number> =>
    deployment.ask('billing', 'SELECT count(*) FROM dead_letters');
  await until('the dead letters', async () => (await parked()) === LETTERS);
  const { billing } = apisOf(lab.stack);
  const redrive = (): Promise<number> =>
    timed(() => billing.post('/ops/dead-letters/redrive', { reason: 'invalid' }));
  await redrive();
  add(`billing \`POST /ops/dead-letters/redrive\`, ${LETTERS} letters`, await repeat(lab, redrive));
}

/** Pruning is a chore, not a route. It is timed from its first deletion to its last. */
async function pruning(deployment: Deployment, add: Add): Promise<void> {
  await deployment.sql(
    'billing',
    `INSERT INTO applied_operations (consumer_scope, operation_id, intent_fingerprint, operation_time)
     SELECT 'expired', gen_random_uuid(), '', now() - interval '10 years' + n * interval '1 s'
     FROM generate_series(1, ${EXPIRED}) AS n`,
  );
  const pruned = (what: string) => (): Promise<number> =>
    deployment.ask('billing', `SELECT (${what})::int`);
  const begun = pruned('SELECT pruned_through IS NOT NULL FROM inbox_horizon');
  const ended = pruned(
    `SELECT min(operation_time) > now() - interval '1 year' FROM applied_operations`,
  );
  await until('pruning to begin', begun, { everyMs: 5 });
  const ms = await timed(() => until('pruning to end', ended, { everyMs: 5 }));
  add(`Pruning ${EXPIRED.toLocaleString('en')} operations, once`, [ms]);
}
