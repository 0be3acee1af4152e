import type { Apis } from '@app/audit';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Stack } from '../stack/stack.js';
import type { Random } from './random.js';

export interface Fault {
  name: string;
  strike(): Promise<unknown>;
}

/** A pause can outlast a lease (10 s), a group membership (6 s) and every timeout. */
const MAX_PAUSE_MS = 12_000;
const MAX_DOWNTIME_MS = 2000;

/** Deals faults like cards, so that a long run has every kind for every component. */
export function planFaults(
  stack: Stack,
  components: string[],
  apis: Apis,
  count: number,
  random: Random,
): Fault[] {
  const recently = (): string => new Date(Date.now() - 20_000).toISOString();
  const outage = (verb: 'kill' | 'stop' | 'pause', name: string): Fault => {
    const ms = Math.round(random() ** 2 * (verb === 'pause' ? MAX_PAUSE_MS : MAX_DOWNTIME_MS));
    return {
      name: `${verb} ${name} for ${ms} ms`,
      async strike(): Promise<void> {
        await stack[verb](name);
        await sleep(ms);
        await stack.launch(name);
      },
    };
  };
  const deck = (): Fault[] => [
    ...components.flatMap((name) => [
      outage('kill', name),
      outage('pause', name),
      outage('stop', name),
    ]),
    ...(['orders', 'billing'] as const).flatMap((name): Fault[] => [
      {
        name: `republish ${name}`,
        strike: () => apis[name].post('/ops/outbox/republish', { since: recently() }),
      },
      {
        name: `rewind ${name}`,
        strike: () => apis[name].post('/ops/consumer/rewind', { to: recently() }),
      },
    ]),
  ];
  const plan: Fault[] = [];
  while (plan.length < count) {
    for (const cards = deck(); cards.length > 0;)
      plan.push(...cards.splice(random() * cards.length, 1));
  }
  return plan.slice(0, count);
}
