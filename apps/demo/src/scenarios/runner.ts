import { Database } from '@app/database';
import { Injectable } from '@nestjs/common';
import { Faults } from '../console/faults.js';
import { Broker } from '../system/broker.js';
import { System } from '../system/system.js';
import { Tracer } from '../trace/tracer.js';
import type { Entry } from './catalogue.js';
import { Run } from './run.js';
import { About, type Report } from './scenario.js';

/** Gives each scenario its turn, and keeps its latest report. */
@Injectable()
export class Runner {
  private readonly runs = new Map<string, { report: Report; done: Promise<unknown> }>();
  private lastAlone: Promise<unknown> | undefined;

  constructor(
    private readonly system: System,
    private readonly broker: Broker,
    private readonly tracer: Tracer,
    private readonly database: Database,
    private readonly faults: Faults,
  ) {}

  /** The latest of each scenario that has been asked for. */
  get reports(): Report[] {
    return [...this.runs.values()].map(({ report }) => report);
  }

  latest(name: string): Report | undefined {
    return this.runs.get(name)?.report;
  }

  run(scenario: Entry): Promise<Report> {
    const run = new Run(
      About.parse(scenario),
      this.system,
      this.broker,
      this.tracer,
      this.database,
    );
    const usesPair = scenario.kind === 'protected';
    const ahead = [...this.runs.values()]
      .filter(
        ({ report }) =>
          report.name === scenario.name || (scenario.alone && report.kind === 'protected'),
      )
      .map(({ done }) => done);
    if (usesPair && this.lastAlone) ahead.push(this.lastAlone);

    const done = Promise.all([...ahead, this.faults.ended()]).then(() =>
      run.perform(async () => {
        if (usesPair) await this.system.pairIsWorking();
        if (scenario.alone) run.afterwards(() => this.system.pairIsWorking());
        return scenario.play(run);
      }),
    );
    this.runs.set(scenario.name, { report: run.report, done });
    if (scenario.alone) this.lastAlone = done;
    return done;
  }

  /** So that the stack is left whole when the demo is stopped in the middle of a scenario. */
  async beforeApplicationShutdown(): Promise<void> {
    await Promise.all([...this.runs.values()].map(({ done }) => done));
  }
}
