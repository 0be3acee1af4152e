import { readFileSync, writeFileSync } from 'node:fs';
import type { Variables } from '../../tools/stack/compose.js';
import { progress } from '../../tools/stack/paths.js';
import { PEERS, type Contender, type Peer } from '../options.js';
import { rounded } from '../results.js';
import { MAX_CONNECTIONS, PARTITIONS } from './lab.js';

const FILE = new URL('../tuning.json', import.meta.url);
/** A smaller gain is noise, and is not worth more connections. */
const CLEAR_GAIN = 1.05;

const MAX_CONCURRENCY = 4000;

/** For the billing service. */
export interface Setting {
  concurrency: number;
  connections: number;
}

export type TunedCase = 'paid' | 'slow-provider' | 'inbox' | 'plain-handler';
type Tuning = Record<Peer, Setting> & { fastest: Peer };

const tunings = JSON.parse(readFileSync(FILE, 'utf8')) as Record<TunedCase, Tuning>;

/** Ours gets as many connections as the fastest peer. The textbook build uses one a partition. */
export function settingOf(name: TunedCase, contender: Contender): Partial<Setting> {
  const tuning = tunings[name];
  if (contender === 'textbook') return {};
  if (contender === 'ours') return { connections: tuning[tuning.fastest].connections };
  return tuning[contender];
}

export function toEnvironment({ concurrency, connections }: Partial<Setting>): Variables {
  return {
    ...(concurrency && { CONCURRENCY: String(concurrency) }),
    ...(connections && { DATABASE_POOL_SIZE: String(connections) }),
  };
}

type Knob = (setting: Setting, factor: number) => Setting;

const KNOBS: Record<Peer, Knob[]> = {
  dbos: [
    (setting, factor) => ({ ...setting, concurrency: Math.round(setting.concurrency * factor) }),
    (setting, factor) => ({ ...setting, connections: Math.round(setting.connections * factor) }),
  ],
  // A connection for each message that is being handled, and one a partition to store them.
  'pg-transactional-outbox': [
    (setting, factor) => {
      const concurrency = Math.round(setting.concurrency * factor);
      return { concurrency, connections: concurrency + PARTITIONS };
    },
  ],
};

const isAllowed = ({ concurrency, connections }: Setting): boolean =>
  Math.min(concurrency, connections) >= 4 &&
  concurrency <= MAX_CONCURRENCY &&
  connections <= MAX_CONNECTIONS;

type Trial = (peer: Peer, setting: Setting) => Promise<number>;

/** Doubles each knob for as long as that is clearly faster, or else halves it. */
async function climb(
  peer: Peer,
  from: Setting,
  trial: Trial,
): Promise<{ setting: Setting; rate: number }> {
  async function rateOf(setting: Setting): Promise<number> {
    const rate = await trial(peer, setting);
    const { concurrency, connections } = setting;
    progress(`  ${peer}, ${concurrency} at a time on ${connections} connections: ${rounded(rate)}`);
    return rate;
  }
  let best = { setting: from, rate: await rateOf(from) };
  for (const turn of KNOBS[peer]) {
    const before = best;
    for (const factor of [2, 0.5]) {
      for (let next; isAllowed((next = turn(best.setting, factor)));) {
        const rate = await rateOf(next);
        if (rate < best.rate * CLEAR_GAIN) break;
        best = { setting: next, rate };
      }
      if (best !== before) break;
    }
  }
  return best;
}

/** Searches for each peer's best setting, starting from the stored one, and stores it. */
export async function tune(name: TunedCase, trial: Trial): Promise<void> {
  const tuning = tunings[name];
  let highest = 0;
  for (const peer of PEERS) {
    const { setting, rate } = await climb(peer, tuning[peer], trial);
    tuning[peer] = setting;
    if (rate > highest) [highest, tuning.fastest] = [rate, peer];
  }
  writeFileSync(FILE, `${JSON.stringify(tunings, null, 2)}\n`);
}
