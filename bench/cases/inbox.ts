import { drain, placed } from '../harness/backlog.js';
import { Deployment, PAIRS, type Plan } from '../harness/deployment.js';
import type { Lab } from '../harness/lab.js';
import type { Contender } from '../options.js';
import { TABLES } from '../ratios.js';
import { chosen } from './paid.js';

export function oneRow(contender: Contender, HANDLER = 'row'): Plan {
  const billing = contender === 'ours' ? 'one-row' : PAIRS[contender].billing;
  return { billing, environment: { HANDLER }, withoutOutbox: true };
}

export async function inbox(lab: Lab): Promise<void> {
  const run = async (row: string, plan: Plan): Promise<void> => {
    const windows = await Deployment.run(lab, plan, (each) =>
      drain(each, { make: () => placed() }),
    );
    lab.results.addRate(TABLES.inbox, row, 'Events a second', windows);
  };
  for (const contender of chosen(lab, 'ours', 'dbos', 'pg-transactional-outbox')) {
    await run(contender, oneRow(contender));
    if (contender === 'ours')
      await run('ours, awaiting each INSERT', oneRow('ours', 'awaited row'));
  }
}
