import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { auditIntake, demand } from '../harness/audit.js';
import { Deployment } from '../harness/deployment.js';
import type { Client } from '../harness/http.js';
import { now, type Lab } from '../harness/lab.js';
import { CONNECTIONS, flood, measure, repeat, warmUp } from '../harness/load.js';
import { idOf, orderBody, place } from '../harness/orders.js';
import { peakRss } from '../harness/usage.js';
import { counted, percentile } from '../results.js';

const TABLE = 'POST /orders, from clients that ignore Retry-After';
/** The usual number, one that the order service lets wait, and one that it does not. */
const CROWDS = [CONNECTIONS, 1000, 6000];
/** The first burst is absorbed by the queue, and is not like what follows. */
const SETTLE_MS = 2000;

/** The crowds rise, since the peak RSS is that of the process's whole life. */
export function overload(lab: Lab): Promise<void> {
  return Deployment.run(lab, { orders: 'orders' }, async (deployment) => {
    const usual = deployment.client(CONNECTIONS);
    await warmUp(lab, (ms) => flood(usual, ms, () => place(deployment, usual)));
    for (const connections of CROWDS) {
      const [client, row] = [deployment.client(connections), counted(connections, 'connections')];
      await client.connectAll();
      await crowd(deployment, client, row);
      if (connections === CROWDS.at(-1)) {
        const stall = `LOCK TABLE orders; SELECT pg_sleep(${durationMs(lab) / 1000})`;
        await Promise.all([
          deployment.sql('orders', stall),
          crowd(deployment, client, `${row}, and a locked table`),
        ]);
      }
      client.close();
    }
    await auditIntake(deployment);
  });
}

function durationMs({ options }: Lab): number {
  return SETTLE_MS + options.repeats * options.seconds * 1000;
}

/** One flood lasts through all the windows, so that none holds its start or its end. */
async function crowd(deployment: Deployment, client: Client, row: string): Promise<void> {
  const { lab, accepted } = deployment;
  const [times, before] = [[] as number[], accepted.length];
  async function post(): Promise<void> {
    const start = now();
    const reply = await client.post('/orders', randomUUID(), orderBody());
    times.push(now() - start);
    if (reply.status !== 503) accepted.push(idOf(reply));
    else demand(/^retry-after: \d/im.test(reply.text), 'a 503 has no Retry-After');
  }
  async function watch(): Promise<number> {
    const first = accepted.length;
    await sleep(lab.options.seconds * 1000);
    return accepted.length - first;
  }
  const [answered, windows] = await Promise.all([
    flood(client, durationMs(lab), post),
    sleep(SETTLE_MS).then(() => repeat(lab, () => measure(deployment, watch))),
  ]);
  const add = (column: string, value: number): unknown =>
    lab.results.add(TABLE, row, column, [value]);
  lab.results.addRate(TABLE, row, 'Accepted a second', windows);
  add('% refused', 100 * (1 - (accepted.length - before) / answered));
  add('p99 ms', percentile(times, 0.99));
  add('Peak RSS in MB', await peakRss(lab.stack, 'orders'));
}
