import { Database } from '@app/database';
import { Checks, Chores, messageOf, SpanKind, startSpan } from '@app/service';
import { Injectable, Logger, type BeforeApplicationShutdown } from '@nestjs/common';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { Counter } from 'prom-client';
import { Attempt } from './attempt.js';
import type { Effect } from './effect.js';
import { Effects } from './effects.js';
import { Provider } from './provider.js';
import { lease } from './queries.js';
import { Recorder } from './recorder.js';
import { Throttle } from './throttle.js';
import { EffectSettings, KeyWindow } from './window.js';

/** Finds retries that have come due, and the work of replicas that died. New work wakes it. */
const POLL_MS = 500;

const attempts = new Counter({
  name: 'effect_attempts_total',
  help: 'Attempts at the provider, by what they found out',
  labelNames: ['outcome'],
});

/** Leases effects that are due and attempts them. A lease only saves work: keys give the safety. */
@Injectable()
export class Worker implements BeforeApplicationShutdown {
  private readonly logger = new Logger('Effects');
  private readonly running = new Set<Promise<void>>();
  private readonly throttle: Throttle;
  private leasing: Promise<void> | undefined;
  private mayHaveWork = true;
  private stopping = false;

  constructor(
    private readonly database: Database,
    private readonly provider: Provider,
    private readonly window: KeyWindow,
    private readonly recorder: Recorder,
    private readonly config: EffectSettings,
    effects: Effects,
    chores: Chores,
    checks: Checks,
  ) {
    this.throttle = new Throttle(config.PROVIDER_CONCURRENCY);
    effects.onDue = () => {
      this.mayHaveWork = true;
      this.wake();
    };
    chores.every(POLL_MS, 'attempt effects', () => {
      effects.onDue();
      return this.leasing ?? Promise.resolve();
    });
    checks.pipeline.set('effects', async () => {
      if (this.throttle.allowed(Date.now()) === 0) {
        throw new Error(`Calls to the provider are held back: ${this.throttle.cause}`);
      }
    });
  }

  async beforeApplicationShutdown(): Promise<void> {
    this.stopping = true;
    await this.leasing?.catch(() => {});
    await Promise.all(this.running);
  }

  private room(): number {
    return this.stopping ? 0 : this.throttle.allowed(Date.now()) - this.running.size;
  }

  private wake(): void {
    if (this.leasing || !this.mayHaveWork || this.room() <= 0) return;
    this.leasing = this.fill();
    // After a failure the next poll tries again, and reports it.
    void this.leasing
      .then(
        () => true,
        () => false,
      )
      .then((ok) => {
        this.leasing = undefined;
        if (ok) this.wake();
      });
  }

  private async fill(): Promise<void> {
    await nextTurn(); // Attempts that end together make room together.
    this.mayHaveWork = false;
    const room = Math.max(0, this.room());
    // Long enough for the two calls that any verdict but a provider's own answer needs.
    const leased = await lease(this.database, room, 2 * this.config.PROVIDER_TIMEOUT_MS);
    if (leased.length === room) this.mayHaveWork = true;
    for (const effect of leased) {
      const task = this.attempt(effect).then(() => {
        this.running.delete(task);
        this.wake();
      });
      this.running.add(task);
    }
  }

  private async attempt(effect: Effect): Promise<void> {
    const { operationId, request } = effect;
    const span = startSpan(request.kind, SpanKind.CLIENT, effect.traceparent ?? undefined);
    const { traceparent } = span;
    const attempt = new Attempt(effect, this.provider, {
      terms: (age) => this.window.terms(age),
      remembersSince: this.database.inReachSince,
      traceparent,
    });
    const verdict = await attempt.run();
    span.end({ 'operation.id': operationId, 'effect.outcome': verdict.kind });
    this.throttle.observe(verdict, Date.now());
    attempts.inc({ outcome: verdict.kind });
    const detail = 'detail' in verdict ? verdict.detail : undefined;
    this.logger.log(`${request.kind} ${verdict.kind}`, { operationId, detail });
    await this.recorder
      .record({ leased: effect, calls: attempt.calls, verdict, traceparent })
      .catch((error: unknown) =>
        this.logger.warn(`Cannot record it yet: ${messageOf(error)}`, { operationId }),
      );
  }
}
