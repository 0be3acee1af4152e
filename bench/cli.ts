import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism, cpus, totalmem, type } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { postgresUrl, runSql } from '../tools/stack/clients.js';
import { Advice, progress, ROOT } from '../tools/stack/paths.js';
import { cpu } from './cases/cpu.js';
import { healing } from './cases/healing.js';
import { inbox, plainHandler, poisoned } from './cases/inbox.js';
import { intake } from './cases/intake.js';
import { lateOutcomes } from './cases/late-outcomes.js';
import { latency } from './cases/latency.js';
import { memory } from './cases/memory.js';
import { overload } from './cases/overload.js';
import {
  cancelled,
  largeTables,
  paid,
  paidOverNetwork,
  slowProvider,
  warmStack,
} from './cases/paid.js';
import { producers } from './cases/producers.js';
import { routes } from './cases/routes.js';
import { waiting } from './cases/waiting.js';
import { workloads } from './cases/workloads.js';
import { writeCharts } from './charts.js';
import { withLab, type Lab } from './harness/lab.js';
import { timeRoundTrips } from './harness/round-trips.js';
import { toMarkdown } from './markdown.js';
import { readOptions, USAGE, type Case, type Options } from './options.js';
import { ratiosOf } from './ratios.js';
import { Results, type Figure } from './results.js';

const CASES: Record<Case, (lab: Lab) => Promise<void>> = {
  paid,
  cancelled,
  'paid-over-network': paidOverNetwork,
  'slow-provider': slowProvider,
  intake,
  inbox,
  'plain-handler': plainHandler,
  poisoned,
  latency,
  'large-tables': largeTables,
  memory,
  overload,
  workloads,
  waiting,
  'late-outcomes': lateOutcomes,
  healing,
  routes,
  cpu,
  producers,
};

interface Report {
  ratios: Record<string, number>;
  /** The machine, and the options that shape the figures. */
  setting: string;
  figures: Figure[];
}

async function describe({ stack, options }: Lab): Promise<string> {
  const [postgres] = await runSql<{ server_version: string }>(
    postgresUrl(stack),
    'SHOW server_version',
  );
  return (
    `${availableParallelism()} cores of ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GB, ` +
    `${type()}, Node ${process.versions.node}, Postgres ${postgres?.server_version.split(' ')[0]}. ` +
    `The median of ${options.repeats} windows of ${options.seconds} s, with the lowest and the highest. ` +
    `A large table holds ${options.orders.toLocaleString('en')} orders.`
  );
}

async function run(options: Options): Promise<Report> {
  const results = new Results();
  const report: Report = { ratios: {}, setting: '', figures: results.figures };
  await withLab(options, results, async (lab) => {
    report.setting = await describe(lab);
    progress('Warming them up');
    await warmStack(lab);
    await timeRoundTrips(lab, 'At rest', () => sleep(options.seconds * 1000));
    for (const [index, name] of options.cases.entries()) {
      progress(
        `${name} (${index + 1} of ${options.cases.length}, ${Math.round(process.uptime())} s in)`,
      );
      await CASES[name](lab);
      // After each case, so that a later failure does not lose it.
      report.ratios = ratiosOf(results);
      mkdirSync(join(ROOT, '.cache/bench'), { recursive: true });
      writeFileSync(join(ROOT, '.cache/bench/results.json'), JSON.stringify(report));
    }
  });
  progress(`Done in ${Math.round(process.uptime())} s`);
  return report;
}

function read(file: string): Report {
  try {
    const report = JSON.parse(readFileSync(file, 'utf8')) as Report;
    if (!Array.isArray(report.figures)) throw new Error('It holds no figures');
    return report;
  } catch (error) {
    throw new Advice(`--from: Cannot read ${file}. ${(error as Error).message}`);
  }
}

async function main(): Promise<string> {
  const options = readOptions();
  if (options.help) return `${USAGE}\n`;
  const report = options.from ? read(options.from) : await run(options);
  const results = new Results(report.figures);
  if (options.charts) writeCharts(results);
  return options.json
    ? `${JSON.stringify(report, null, 2)}\n`
    : toMarkdown(report.setting, report.ratios, results);
}

// It exits outright: after a failure, clients of the stack that has gone would keep retrying.
await main().then(
  (output) => process.stdout.write(output, () => process.exit(0)),
  (error: unknown) => {
    console.error(error instanceof Advice ? error.message : error);
    process.exit(1);
  },
);
