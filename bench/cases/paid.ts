import { randomUUID } from 'node:crypto';
import { chosen, enter, hold, planOf, type Contest } from '../harness/contest.js';
import { Deployment, PAIRS, type Plan } from '../harness/deployment.js';
import type { Lab } from '../harness/lab.js';
import type { Window } from '../harness/load.js';
import { expectStatus, place } from '../harness/orders.js';
import { seedPaid } from '../harness/seed.js';
import { LONG_BACKLOG_SECONDS, sustain } from '../harness/sustain.js';
import { CONTENDERS, PEERS, type Contender } from '../options.js';
import { TABLES } from '../ratios.js';

const PAID: Contest = {
  table: TABLES.paid,
  column: 'Orders a second',
  contenders: CONTENDERS,
  tuning: 'paid',
  plan: (contender) => PAIRS[contender],
  load: sustain,
};

/**
 * A load that is not measured. Without it, whoever came first would pay for compiling the JVMs'
 * code and for making the buffers and WAL files that Postgres reuses ever after.
 */
export async function warmStack(lab: Lab): Promise<void> {
  const options = { ...lab.options, warmUp: 2 * lab.options.warmUp, repeats: 0 };
  await Deployment.run({ ...lab, options }, PAIRS.ours, sustain);
}

export function capacity(lab: Lab, contender: Contender): Promise<Window[]> {
  return enter(lab, PAID, contender);
}

export function paid(lab: Lab): Promise<void> {
  return hold(lab, PAID);
}

export function paidOverNetwork(lab: Lab): Promise<void> {
  return hold(lab, {
    table: TABLES.paidOverNetwork,
    column: PAID.column,
    contenders: ['ours', 'textbook'],
    plan: (contender) => ({ ...PAIRS[contender], overNetwork: true }),
    load: sustain,
  });
}

export function slowProvider(lab: Lab): Promise<void> {
  return hold(lab, {
    ...PAID,
    table: TABLES.slowProvider,
    contenders: ['ours', ...PEERS],
    tuning: 'slow-provider',
    async load(deployment) {
      await deployment.control({ latencyMs: 200 });
      return sustain(deployment);
    },
  });
}

export function cancelled(lab: Lab): Promise<void> {
  return besidePaid(lab, TABLES.cancelled, {}, (deployment) =>
    sustain(
      deployment,
      async (client) => {
        const id = await place(deployment, client);
        expectStatus(await client.post(`/orders/${id}/cancel`, randomUUID(), '{}'), 202);
      },
      LONG_BACKLOG_SECONDS,
    ),
  );
}

export function largeTables(lab: Lab): Promise<void> {
  const seed: Plan['seed'] = (deployment) => seedPaid(deployment, lab.options.orders);
  return besidePaid(lab, TABLES.largeTables, { seed }, sustain);
}

/** Ours under other conditions, with the settings that it has in `paid`. */
async function besidePaid(
  lab: Lab,
  table: string,
  changes: Plan,
  load: Contest['load'],
): Promise<void> {
  for (const ours of chosen(lab, 'ours')) {
    await capacity(lab, ours);
    const windows = await Deployment.run(lab, { ...planOf(PAID, ours), ...changes }, load);
    lab.results.addRate(table, ours, PAID.column, windows);
  }
}
