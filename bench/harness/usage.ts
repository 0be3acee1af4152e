import { execa } from 'execa';
import { readFileSync } from 'node:fs';
import { cpus } from 'node:os';
import type { Stack } from '../../tools/stack/stack.js';
import type { Deployment } from './deployment.js';

/** Microseconds, by process. It is read from /proc, so it is empty anywhere but on Linux. */
export type Cpu = Record<string, number>;

const TICK_US = 10_000;

/** With that of its children that have ended, such as Postgres backends. */
function cpuOf(pid: number): number {
  try {
    const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1)!.split(' ');
    return fields.slice(11, 15).reduce((sum, ticks) => sum + Number(ticks), 0) * TICK_US;
  } catch {
    return 0; // It has just ended, and its parent has its time.
  }
}

/** Listing processes is dear, so it is done once. Only Postgres gains children later. */
const roots = new WeakMap<Deployment, Promise<[string, number][]>>();

function treeOf(pid: number): number[] {
  try {
    const children = readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8');
    return [pid, ...children.split(' ').filter(Boolean).map(Number)];
  } catch {
    return [pid];
  }
}

export async function readCpu(deployment: Deployment): Promise<Cpu> {
  if (process.platform !== 'linux') return {};
  const { lab, plan, roles } = deployment;
  if (!roots.has(deployment)) {
    const names = [
      ...roles.map((role) => [role, plan[role]!] as const),
      ...['provider', 'postgres', 'connect', 'kafka', ...(plan.overNetwork ? ['relay'] : [])].map(
        (name) => [name, name] as const,
      ),
    ];
    const found = names.map(async ([label, name]): Promise<[string, number]> => [
      label,
      (await lab.stack.supervisor(name).pids())[0]!,
    ]);
    roots.set(deployment, Promise.all(found));
  }
  const cpu: Cpu = {};
  for (const [label, root] of await roots.get(deployment)!) {
    cpu[label] = treeOf(root).reduce((sum, pid) => sum + cpuOf(pid), 0);
  }
  const { user, system } = process.cpuUsage();
  cpu.load = user + system;
  const ours = Object.values(cpu).reduce((sum, each) => sum + each);
  const machine = (...kinds: ('user' | 'nice' | 'sys' | 'irq' | 'idle')[]): number =>
    cpus().reduce((sum, { times }) => kinds.reduce((all, kind) => all + times[kind], sum), 0) *
    1000;
  // A large `other` shows that the machine was not quiet.
  return { ...cpu, other: machine('user', 'nice', 'sys', 'irq') - ours, idle: machine('idle') };
}

export async function cpuSince(deployment: Deployment, before: Cpu, units: number): Promise<Cpu> {
  if (units === 0) return {};
  const after = Object.entries(await readCpu(deployment));
  return Object.fromEntries(
    after.map(([name, total]) => [name, Math.max(0, total - before[name]!) / units]),
  );
}

/** The most that a service has held in memory since it started, in MB. Off Linux, what it holds now. */
export async function peakRss(stack: Stack, name: string): Promise<number> {
  const [pid] = await stack.process(name).pids();
  const kilobytes =
    process.platform === 'linux'
      ? /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]
      : (await execa('ps', ['-o', 'rss=', '-p', String(pid)])).stdout;
  return (Number(kilobytes) * 1024) / 1e6;
}
