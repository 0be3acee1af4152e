import { Database } from '@app/database';
import { Checks, PeriodicTasks } from '@app/service';
import { Injectable, type BeforeApplicationShutdown, type OnModuleInit } from '@nestjs/common';
import { EffectStore } from '../effect-store.js';
import { EffectSettings } from '../effects.settings.js';
import type { Adapter } from '../provider.js';
import { Routes } from '../routes.js';
import { Leases } from './leases.js';
import { Reports } from './reports.js';
import { Worker } from './worker.js';

/** A poll finds retries that have come due, and the work of replicas that died. */
const POLL_MS = 500;

/** Runs a worker for each provider, so that one which is down holds up no other. */
@Injectable()
export class Workers implements OnModuleInit, BeforeApplicationShutdown {
  private readonly workers = new Map<Adapter, Worker>();

  constructor(
    private readonly routes: Routes,
    private readonly database: Database,
    private readonly leases: Leases,
    private readonly reports: Reports,
    private readonly config: EffectSettings,
    private readonly checks: Checks,
    store: EffectStore,
    tasks: PeriodicTasks,
  ) {
    store.due.subscribe((kind) => this.workers.get(routes.of(kind).provider)?.notify());
    tasks.every(POLL_MS, 'attempt effects', () => this.each((worker) => worker.poll()));
  }

  onModuleInit(): void {
    const { routes, database, leases, reports, config } = this;
    for (const provider of routes.providers) {
      const worker = new Worker(
        provider,
        routes.kindsOf(provider),
        database,
        leases,
        reports,
        config,
      );
      this.workers.set(provider, worker);
      this.watch(worker, routes.providers.length > 1 ? ` (${provider.name})` : '');
    }
  }

  async beforeApplicationShutdown(): Promise<void> {
    await this.each((worker) => worker.stop());
  }

  private watch({ window, breaker }: Worker, suffix: string): void {
    const { pipeline, retention } = this.checks;
    retention.set(`provider${suffix}`, () => window.inspect(`provider keys${suffix}`));
    pipeline.set(`provider${suffix}`, () => window.terms());
    pipeline.set(`effects${suffix}`, async () => {
      const cause = breaker.pausedBy;
      if (cause !== undefined) throw new Error(`Calls to the provider are held back: ${cause}`);
    });
  }

  private each(action: (worker: Worker) => Promise<void>): Promise<unknown> {
    return Promise.all([...this.workers.values()].map(action));
  }
}
