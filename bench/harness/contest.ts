import type { Contender } from '../options.js';
import { percentile } from '../results.js';
import { Deployment, type Plan } from './deployment.js';
import type { Lab } from './lab.js';
import type { Window } from './load.js';
import { timeRoundTrips } from './round-trips.js';
import { settingOf, toEnvironment, tune, type Setting, type TunedCase } from './tuning.js';

/** One load, under which several contenders are measured. */
export interface Contest {
  table: string;
  column: string;
  contenders: readonly Contender[];
  /** Its entry in tuning.json. Without one, every contender has its defaults. */
  tuning?: TunedCase;
  plan: (contender: Contender) => Plan;
  load: (deployment: Deployment) => Promise<Window[]>;
}

const measured = new Map<string, Window[]>();

/** Those of some contenders that were asked for. */
export function chosen({ options }: Lab, ...among: Contender[]): Contender[] {
  return among.filter((name) => options.contenders.includes(name));
}

export function medianRate(windows: Window[]): number {
  const rates = windows.map(({ perSecond }) => perSecond);
  return percentile(rates, 0.5);
}

export async function hold(lab: Lab, contest: Contest): Promise<void> {
  if (lab.options.tune && contest.tuning) {
    const brief = { ...lab, options: { ...lab.options, warmUp: lab.options.warmUp / 2 } };
    await tune(contest.tuning, (peer, setting) =>
      Deployment.run(brief, planOf(contest, peer, setting), contest.load).then(medianRate),
    );
  }
  for (const contender of chosen(lab, ...contest.contenders)) await enter(lab, contest, contender);
}

/** Measures one contender. Other cases build on the result, so that is done only once. */
export async function enter(lab: Lab, contest: Contest, contender: Contender): Promise<Window[]> {
  const { table, column, load } = contest;
  const name = `${table}: ${contender}`;
  if (measured.has(name)) return measured.get(name)!;

  const windows = await Deployment.run(lab, planOf(contest, contender), (deployment) =>
    deployment.plan.overNetwork
      ? timeRoundTrips(lab, name, () => load(deployment))
      : load(deployment),
  );
  lab.results.addRate(table, contender, column, windows);
  const { concurrency, connections } = storedSetting(contest, contender);
  if (concurrency) lab.results.add(table, contender, 'Concurrency', [concurrency]);
  if (connections) lab.results.add(table, contender, "Billing's connections", [connections]);
  measured.set(name, windows);
  return windows;
}

export function planOf(
  contest: Contest,
  contender: Contender,
  setting = storedSetting(contest, contender),
): Plan {
  const plan = contest.plan(contender);
  return { ...plan, billingEnvironment: { ...plan.billingEnvironment, ...toEnvironment(setting) } };
}

function storedSetting({ tuning }: Contest, contender: Contender): Partial<Setting> {
  return tuning ? settingOf(tuning, contender) : {};
}
