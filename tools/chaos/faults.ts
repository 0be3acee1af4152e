import { setTimeout as sleep } from 'node:timers/promises';
import { apisOf } from '../stack/clients.js';
import { dump } from '../stack/dump.js';
import type { Stack } from '../stack/stack.js';
import { Standby } from '../stack/standby.js';
import { failHandlers, lockRows } from './database-faults.js';
import type { Random } from './random.js';

type Strike = () => Promise<unknown>;

export interface Fault {
  name: string;
  /** Runs before the fault's share of the orders, while no other fault is in force. */
  prepare(): Promise<Strike>;
  /** The strike takes a database back to where it was at `prepare`. */
  rollsBack?: true;
}

const COMPONENTS = /^((provider-)?postgres|connect|orders|provider|billing(-2)?|kafka(-\d)?)$/;
const SERVICES = ['orders', 'billing'] as const;

/** A pause can outlast a lease (10 s), a group membership (6 s) and every timeout. */
const MAX_PAUSE_MS = 12_000;
const MAX_DOWNTIME_MS = 2000;

/** Deals faults like cards, so that a long run has every kind for every component. */
export function planFaults(stack: Stack, count: number, random: Random, only = /./): Fault[] {
  const plan: Fault[] = [];
  while (plan.length < count) {
    const cards = deck(stack, random).filter(({ name }) => only.test(name));
    if (cards.length === 0) throw new Error(`No fault's name matches ${only}`);
    while (cards.length > 0) plan.push(...cards.splice(random() * cards.length, 1));
  }
  return plan.slice(0, count);
}

function deck(stack: Stack, random: Random): Fault[] {
  const apis = apisOf(stack);
  const recently = (): string => new Date(Date.now() - 20_000).toISOString();
  const upTo = (ms: number): number => Math.round(random() ** 2 * ms);
  const sudden = (name: string, strike: Strike): Fault => ({ name, prepare: async () => strike });
  const lasting = (name: string, ms: number, strike: (ms: number) => Promise<void>): Fault =>
    sudden(`${name} for ${ms} ms`, () => strike(ms));
  const outage = (verb: 'kill' | 'stop' | 'pause', name: string): Fault =>
    lasting(
      `${verb} ${name}`,
      upTo(verb === 'pause' ? MAX_PAUSE_MS : MAX_DOWNTIME_MS),
      async (ms) => {
        await stack[verb](name);
        await sleep(ms);
        await stack.launch(name);
      },
    );
  return [
    ...stack.names
      .filter((name) => COMPONENTS.test(name))
      .flatMap((name) => [outage('kill', name), outage('pause', name), outage('stop', name)]),
    ...SERVICES.flatMap((name) => [
      sudden(`republish ${name}`, () =>
        apis[name].post('/ops/outbox/republish', { since: recently() }),
      ),
      sudden(`rewind ${name}`, () => apis[name].post('/ops/consumer/rewind', { to: recently() })),
      lasting(`fail the handlers of ${name}`, 2000 + upTo(4000), (ms) =>
        failHandlers(stack, name, ms),
      ),
      restore(stack, name),
    ]),
    lasting('lock rows', 3000 + upTo(5000), (ms) => lockRows(stack, ms)),
    failover(stack),
  ];
}

function restore(stack: Stack, database: string): Fault {
  return {
    name: `restore ${database}`,
    rollsBack: true,
    async prepare() {
      const backup = await dump(stack, database);
      return () => backup.restore();
    },
  };
}

function failover(stack: Stack): Fault {
  return {
    name: 'promote a lagging standby',
    rollsBack: true,
    async prepare() {
      const standby = await Standby.start(stack);
      await standby.lag();
      return () => standby.promote();
    },
  };
}
