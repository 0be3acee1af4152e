import { parseArgs } from 'node:util';
import { z } from 'zod';
import { Advice } from '../tools/stack/paths.js';

export const PEERS = ['dbos', 'pg-transactional-outbox'] as const;
export type Peer = (typeof PEERS)[number];
export const CONTENDERS = ['ours', 'textbook', ...PEERS] as const;
export type Contender = (typeof CONTENDERS)[number];

const RATIO_CASES = [
  'paid',
  'cancelled',
  'paid-over-network',
  'slow-provider',
  'intake',
  'inbox',
  'plain-handler',
  'poisoned',
  'latency',
  'large-tables',
] as const;
const FURTHER_CASES = [
  'memory',
  'overload',
  'workloads',
  'waiting',
  'late-outcomes',
  'healing',
  'routes',
  'cpu',
  'producers',
] as const;
export type Case = (typeof RATIO_CASES)[number] | (typeof FURTHER_CASES)[number];

export const USAGE = `Usage: npm run bench -- [options]

  --case NAME       Run only these, given with commas or repeated.
                    By default: ${RATIO_CASES.join(' ')}
                    On request: ${FURTHER_CASES.join(' ')}
  --contender NAME  Run only these: ${CONTENDERS.join(' ')}
  --repeats N       Windows for each figure (3)
  --seconds N       The length of a window (4)
  --warm-up N       The least seconds of load before the first window (12)
  --orders N        The size of a large table or backlog (1000000)
  --tune            First search for the peers' best settings, and write bench/tuning.json
  --profile         Write CPU profiles of our services to .cache/profiles
  --json            Print JSON in place of Markdown tables
  --charts          Write docs/performance.svg and docs/producers.svg
  --from FILE       Run nothing, and report what an earlier --json printed`;

function names<const Name extends string>(
  all: readonly Name[],
  fallback: readonly Name[] = all,
): z.ZodType<Name[]> {
  return z
    .array(z.string())
    .default([...fallback])
    .transform((given) => [...new Set(given.flatMap((each) => each.toLowerCase().split(',')))])
    .pipe(z.array(z.enum(all, `Choose from: ${all.join(' ')}`)));
}

const Flags = z
  .object({
    case: names([...RATIO_CASES, ...FURTHER_CASES], RATIO_CASES),
    contender: names(CONTENDERS),
    repeats: z.coerce.number().int().min(1).max(100).default(3),
    seconds: z.coerce.number().min(0.5).max(600).default(4),
    'warm-up': z.coerce.number().min(0.5).max(600).default(12),
    orders: z.coerce.number().int().min(2000).max(10_000_000).default(1_000_000),
    tune: z.boolean().default(false),
    profile: z.boolean().default(false),
    json: z.boolean().default(false),
    charts: z.boolean().default(false),
    from: z.string().optional(),
    help: z.boolean().default(false),
  })
  .transform(({ case: cases, contender: contenders, 'warm-up': warmUp, ...rest }) => ({
    cases,
    contenders,
    warmUp,
    ...rest,
  }));
export type Options = z.output<typeof Flags>;

export function readOptions(): Options {
  const [list, text, flag] = [
    { type: 'string', multiple: true },
    { type: 'string' },
    { type: 'boolean' },
  ] as const;
  const options = {
    case: list,
    contender: list,
    repeats: text,
    seconds: text,
    'warm-up': text,
    orders: text,
    from: text,
    tune: flag,
    profile: flag,
    json: flag,
    charts: flag,
    help: flag,
  };
  try {
    return Flags.parse(parseArgs({ options }).values);
  } catch (error) {
    const cause =
      error instanceof z.ZodError
        ? error.issues.map(({ path, message }) => `--${String(path[0])}: ${message}`).join('\n')
        : (error as Error).message;
    throw new Advice(`${cause}\n\n${USAGE}`);
  }
}
