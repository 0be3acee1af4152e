import type { Admin, Kafka } from 'kafkajs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { kafkaOf } from '../../tools/stack/clients.js';
import type { Services } from '../../tools/stack/compose.js';
import { LOOPBACK } from '../../tools/stack/localise.js';
import { Advice, progress, ROOT } from '../../tools/stack/paths.js';
import { isListening } from '../../tools/stack/programs/program.js';
import type { Stack } from '../../tools/stack/stack.js';
import { freePort } from '../../tools/stack/state.js';
import { startTemporary } from '../../tools/stack/temporary.js';
import type { Options } from '../options.js';
import type { Results } from '../results.js';
import {
  bundleOf,
  bundlePrograms,
  installPeers,
  isOurs,
  PROGRAMS,
  type Program,
} from './programs.js';

export const TOPICS = ['orders.events', 'payments.events'];
export const PARTITIONS = 6;
/** The most that one service may be given. */
export const MAX_CONNECTIONS = 350;
/** For `until`, where the work grows with `--orders`. */
export const PATIENT = { everyMs: 200, timeoutMs: 30 * 60_000 };

/** What all contenders share: Postgres, Kafka, Connect, the provider and the relay. */
export interface Lab {
  stack: Stack;
  kafka: Kafka;
  admin: Admin;
  relayPort: number;
  options: Options;
  results: Results;
}

export async function withLab(
  options: Options,
  results: Results,
  work: (lab: Lab) => Promise<void>,
): Promise<void> {
  if (options.tune || options.contenders.some((name) => name !== 'ours')) await installPeers();
  await bundlePrograms();
  progress('Starting Postgres, Kafka, Connect and the provider');
  const { stack, dispose } = await startTemporary({
    only: ['postgres', 'kafka', 'connect', 'provider'],
    adjust: (services) => adjust(services, options),
  });
  const kafka = kafkaOf(stack);
  const admin = kafka.admin();
  try {
    await admin.connect();
    await createTopics(admin, TOPICS);
    await work({ stack, kafka, admin, relayPort: await startRelay(stack), options, results });
    if (options.profile) await stack.stop('provider');
  } finally {
    await admin.disconnect();
    await dispose();
  }
}

function adjust(services: Services, { profile }: Options): void {
  // When an order became paid can then be read afterwards, at no cost to the run.
  services.postgres!.command.push('--track_commit_timestamp=on');
  // A peer that calls a slow provider in its transaction does best with hundreds of connections.
  services.postgres!.command.push(`--max_connections=${MAX_CONNECTIONS + 100}`);
  for (const [name, { role }] of Object.entries(PROGRAMS)) {
    const like = services[role]!;
    // The others keep Node's default heap, which trades memory for speed.
    const heap = !isOurs(name as Program) && { NODE_OPTIONS: '', MALLOC_ARENA_MAX: '' };
    services[name] = {
      ...like,
      command: [...(heap ? ['node'] : like.command.slice(0, -1)), bundleOf(name as Program)],
      environment: { ...like.environment, ...heap, NODE_ENV: 'production' },
    };
  }
  for (const name of profile ? ['orders', 'billing', 'provider', 'one-row'] : []) {
    const folder = `--cpu-prof-dir=${join(ROOT, '.cache/profiles', name)}`;
    services[name]!.command.splice(1, 0, '--cpu-prof', folder);
  }
}

/** Starts a relay to Postgres, which ends with the stack. Returns its port. */
async function startRelay(stack: Stack): Promise<number> {
  const port = await freePort();
  const script = join(ROOT, 'bench/harness/relay.ts');
  const addresses = [LOOPBACK, port, stack.port('postgres')].map(String);
  const argv = [process.execPath, '--import=tsx', script, ...addresses];
  stack.supervisor('relay').start({ argv, environment: {} });
  await until('the relay', () => isListening(port));
  return port;
}

export function throughRelay({ relayPort }: Lab, url: string): string {
  return Object.assign(new URL(url), { port: relayPort }).href;
}

/** One part in so many of `--orders`. */
export function share({ options }: Lab, parts: number): number {
  return Math.round(options.orders / parts);
}

export async function createTopics(admin: Admin, names: string[]): Promise<void> {
  const topics = names.map((topic) => ({ topic, numPartitions: PARTITIONS }));
  await admin.createTopics({ topics, waitForLeaders: false });
  await until('the topics', () =>
    Promise.all(names.map((topic) => admin.fetchTopicOffsets(topic))).catch(() => false),
  );
}

/** Fails the run if it takes too long, so that no load or wait is without an end. */
export async function until(
  what: string,
  isDone: () => Promise<unknown>,
  { everyMs = 100, timeoutMs = 120_000 } = {},
): Promise<void> {
  for (const deadline = Date.now() + timeoutMs; !(await isDone()); await sleep(everyMs)) {
    if (Date.now() > deadline) throw new Advice(`Gave up waiting for ${what}. See .cache/logs`);
  }
}

/** Wall-clock milliseconds with a fraction, comparable with the times that Postgres keeps. */
export function now(): number {
  return performance.timeOrigin + performance.now();
}
