import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { postgresUrl } from '../../tools/stack/clients.js';
import { percentile } from '../results.js';
import { now, throughRelay, type Lab } from './lab.js';

const PROBE_EVERY_MS = 20;

/** Times an empty query, directly and through the relay by turns, for as long as some work lasts. */
export async function timeRoundTrips<Result>(
  lab: Lab,
  row: string,
  work: () => Promise<Result>,
): Promise<Result> {
  const url = postgresUrl(lab.stack);
  const routes = Object.entries({ 'Through the relay': throughRelay(lab, url), Direct: url }).map(
    ([name, each]) => ({ name, client: new pg.Client(each), times: [] as number[] }),
  );
  for (const { client } of routes) await client.connect();
  let isWorking = true;
  async function probe(): Promise<void> {
    while (isWorking) {
      for (const { client, times } of routes) {
        const start = now();
        await client.query(';');
        times.push(now() - start);
        await sleep(PROBE_EVERY_MS);
      }
    }
  }
  const [result] = await Promise.all([work().finally(() => (isWorking = false)), probe()]);
  for (const { name, client, times } of routes) {
    await client.end();
    for (const share of [50, 90]) {
      const ms = percentile(times, share / 100);
      lab.results.add('Milliseconds for a round trip to Postgres', row, `${name}, p${share}`, [ms]);
    }
  }
  return result;
}
