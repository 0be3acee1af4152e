import { setTimeout as sleep } from 'node:timers/promises';
import { audit } from '../harness/audit.js';
import { chosen, medianRate } from '../harness/contest.js';
import { Deployment, PAIRS } from '../harness/deployment.js';
import type { Client } from '../harness/http.js';
import { now, type Lab } from '../harness/lab.js';
import { CONNECTIONS, flood, repeat, warmUp } from '../harness/load.js';
import { allEnded, place } from '../harness/orders.js';
import type { Contender } from '../options.js';
import { AT_HALF_THE_TEXTBOOK, TABLES } from '../ratios.js';
import { percentile } from '../results.js';
import { capacity } from './paid.js';

/** So many that no request waits in the client for one. */
const OPEN_LOOP_CONNECTIONS = 1000;

export async function latency(lab: Lab): Promise<void> {
  const contenders = chosen(lab, 'ours', 'textbook');
  const halves = new Map<Contender, number>();
  for (const contender of contenders) {
    halves.set(contender, medianRate(await capacity(lab, contender)) / 2);
  }

  for (const contender of contenders) {
    const loads = [
      { name: AT_HALF_THE_TEXTBOOK, rate: halves.get('textbook') },
      { name: 'at half its own capacity', rate: contender === 'ours' && halves.get('ours') },
    ];
    await Deployment.run(lab, PAIRS[contender], async (deployment) => {
      const few = deployment.client(CONNECTIONS);
      await warmUp(lab, (ms) => bursts(deployment, few, ms));
      const client = deployment.client(OPEN_LOOP_CONNECTIONS);
      for (const { name, rate } of loads) {
        if (!rate) continue;
        await arrive(deployment, client, rate, 1000);
        const ms = lab.options.seconds * 1000;
        const windows = await repeat(lab, () => arrive(deployment, client, rate, ms));
        const add = (column: string, samples: number[]): unknown =>
          lab.results.add(TABLES.latency, `${contender}, ${name}`, column, samples);
        add('Orders a second', [rate]);
        for (const share of [50, 99]) {
          add(
            `p${share}`,
            windows.map((times) => percentile(times, share / 100)),
          );
        }
      }
      await audit(deployment);
    });
  }
}

/** In bursts at full speed: a light load would leave much of the code uncompiled. */
async function bursts(deployment: Deployment, client: Client, ms: number): Promise<number> {
  let count = 0;
  for (const end = now() + ms; now() < end; await allEnded(deployment)) {
    count += await flood(client, 300, () => place(deployment, client));
  }
  return count;
}

/**
 * Places orders at random moments, whether or not earlier ones have been answered. Returns the
 * time of each, from when it was due to be sent until its change to `paid` committed.
 */
async function arrive(
  deployment: Deployment,
  client: Client,
  perSecond: number,
  ms: number,
): Promise<number[]> {
  const placing: Promise<[id: string, due: number]>[] = [];
  const gap = (): number => (-Math.log(1 - Math.random()) * 1000) / perSecond;
  for (let due = now(), end = due + ms; due < end; due += gap()) {
    if (due > now()) await sleep(Math.ceil(due - now()));
    placing.push(place(deployment, client).then((id) => [id, due]));
    placing.at(-1)!.catch(() => {}); // It is thrown below.
  }
  const dues = new Map(await Promise.all(placing));
  await allEnded(deployment);
  const rows = await deployment.sql<{ id: string; at: number }>(
    'orders',
    `SELECT id, extract(epoch FROM pg_xact_commit_timestamp(xmin))::float * 1000 AS at
     FROM orders WHERE id = ANY($1)`,
    [[...dues.keys()]],
  );
  return rows.map(({ id, at }) => at - dues.get(id)!);
}
