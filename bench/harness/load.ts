import type { Deployment } from './deployment.js';
import type { Client } from './http.js';
import { now, type Lab } from './lab.js';
import { cpuSince, readCpu, type Cpu } from './usage.js';

export const CONNECTIONS = 64;

export interface Window {
  perSecond: number;
  /** Microseconds for each unit of work, by process. */
  cpu: Cpu;
}

/**
 * Runs rounds of load for the warm-up time, and on for as long again while each is clearly faster
 * than the last.
 * @param round Returns how many units of work it completed.
 */
export async function warmUp(lab: Lab, round: (ms: number) => Promise<number>): Promise<void> {
  const ms = lab.options.warmUp * 1000;
  const begun = now();
  for (let last = 0; ;) {
    const start = now();
    const rate = (await round(ms / 2)) / (now() - start);
    if (now() - begun >= (rate > last * 1.1 ? 2 * ms : ms)) return;
    last = rate;
  }
}

/** Measures one window. `work` returns how many units it completed. */
export async function measure(
  deployment: Deployment,
  work: () => Promise<number>,
): Promise<Window> {
  const [before, start] = [await readCpu(deployment), now()];
  const count = await work();
  const perSecond = (count * 1000) / (now() - start);
  return { perSecond, cpu: await cpuSince(deployment, before, count) };
}

export async function repeat<Sample>(lab: Lab, take: () => Promise<Sample>): Promise<Sample[]> {
  const samples: Sample[] = [];
  while (samples.length < lab.options.repeats) samples.push(await take());
  return samples;
}

/** Keeps every connection busy for a time. Returns how many requests were answered. */
export async function flood(
  client: Client,
  ms: number,
  send: () => Promise<unknown>,
): Promise<number> {
  const end = now() + ms;
  let count = 0;
  const loop = async (): Promise<void> => {
    for (; now() < end; count++) await send();
  };
  await Promise.all(Array.from({ length: client.connections }, loop));
  return count;
}

/** Keeps every connection busy until so many requests have been answered. */
export async function forEach(
  client: Client,
  count: number,
  send: (index: number) => Promise<unknown>,
): Promise<void> {
  let next = 0;
  const loop = async (): Promise<void> => {
    while (next < count) await send(next++);
  };
  await Promise.all(Array.from({ length: client.connections }, loop));
}

export async function floodWindows(
  deployment: Deployment,
  client: Client,
  send: () => Promise<unknown>,
  { isWarm = false } = {},
): Promise<Window[]> {
  const { lab } = deployment;
  if (!isWarm) await warmUp(lab, (ms) => flood(client, ms, send));
  const ms = lab.options.seconds * 1000;
  return repeat(lab, () => measure(deployment, () => flood(client, ms, send)));
}
