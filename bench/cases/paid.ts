import { Deployment, PAIRS } from '../harness/deployment.js';
import type { Lab } from '../harness/lab.js';
import type { Window } from '../harness/load.js';
import { seedPaid } from '../harness/seed.js';
import { sustain } from '../harness/sustain.js';
import { CONTENDERS, type Contender } from '../options.js';
import { TABLES } from '../ratios.js';

const COLUMN = 'Orders a second';

const measured = new Map<Contender, Window[]>();

/** Those of some contenders that were asked for, ours first. */
export function chosen({ options }: Lab, ...among: Contender[]): Contender[] {
  return among.filter((name) => options.contenders.includes(name));
}

/**
 * A load that is not measured. Without it, whoever came first would pay for compiling the JVMs'
 * code and for making the buffers and WAL files that Postgres reuses ever after.
 */
export async function warmStack(lab: Lab): Promise<void> {
  const options = { ...lab.options, warmUp: 2 * lab.options.warmUp, repeats: 0 };
  await Deployment.run({ ...lab, options }, PAIRS.ours, sustain);
}

/** Other cases build on this, so it is measured once. */
export async function capacity(lab: Lab, contender: Contender): Promise<Window[]> {
  if (!measured.has(contender)) {
    const windows = await Deployment.run(lab, PAIRS[contender], sustain);
    lab.results.addRate(TABLES.paid, contender, COLUMN, windows);
    measured.set(contender, windows);
  }
  return measured.get(contender)!;
}

export async function paid(lab: Lab): Promise<void> {
  for (const contender of chosen(lab, ...CONTENDERS)) await capacity(lab, contender);
}

export async function slowProvider(lab: Lab): Promise<void> {
  for (const contender of chosen(lab, 'ours', 'textbook')) {
    const windows = await Deployment.run(lab, PAIRS[contender], async (deployment) => {
      await deployment.control({ latencyMs: 200 });
      return sustain(deployment);
    });
    lab.results.addRate(TABLES.slowProvider, contender, COLUMN, windows);
  }
}

export async function largeTables(lab: Lab): Promise<void> {
  if (!lab.options.contenders.includes('ours')) return;
  await capacity(lab, 'ours');
  const seed = (deployment: Deployment): Promise<void> => seedPaid(deployment, lab.options.orders);
  const windows = await Deployment.run(lab, { ...PAIRS.ours, seed }, sustain);
  lab.results.addRate(TABLES.largeTables, 'ours', COLUMN, windows);
}
