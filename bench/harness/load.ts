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

const warmLabs = new WeakSet<Lab>();

/** The first load of a run also warms up the JVMs and the provider, which takes longer. */
export function warmUpMs(lab: Lab): number {
  const factor = warmLabs.has(lab) ? 1 : 3;
  warmLabs.add(lab);
  return lab.options.warmUp * 1000 * factor;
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

export async function floodWindows(
  deployment: Deployment,
  client: Client,
  send: () => Promise<unknown>,
  { isWarm = false } = {},
): Promise<Window[]> {
  const { lab } = deployment;
  if (!isWarm) await flood(client, warmUpMs(lab), send);
  const ms = lab.options.seconds * 1000;
  return repeat(lab, () => measure(deployment, () => flood(client, ms, send)));
}
