import type { Database } from '@app/database';
import { messageOf, SpanKind, startSpan } from '@app/service';
import { Logger } from '@nestjs/common';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { Counter } from 'prom-client';
import type { Effect } from '../effect.entity.js';
import type { EffectSettings } from '../effects.settings.js';
import type { Adapter } from '../provider.js';
import { Attempt } from './attempt.js';
import { plainCall } from './calls.js';
import { CircuitBreaker } from './circuit-breaker.js';
import { KeyWindow } from './key-window.js';
import type { Leases } from './leases.js';
import type { Reports } from './reports.js';
import { outcomeOf, type AttemptResult } from './result.js';

/** The share of the concurrency that failing effects may take. */
const FAILING_SHARE = 1 / 4;

const attempts = new Counter({
  name: 'effect_attempts_total',
  help: 'Attempts at a provider, by what they found out',
  labelNames: ['outcome', 'kind'],
});

/** For one provider: leases the effects that are due, attempts each, and records the result. */
export class Worker {
  readonly window: KeyWindow;
  /** Limits all attempts. It opens only if the provider itself is down. */
  readonly breaker: CircuitBreaker;
  /** Limits the attempts at failing effects, which therefore delay no others. */
  private readonly failingBreaker: CircuitBreaker;
  private readonly logger = new Logger('Effects');
  private readonly running = new Map<Effect, Promise<void>>();
  private lastSucceeded: Effect | undefined;
  private leasing: Promise<void> | undefined;
  private mayHaveWork = true;
  private mayHaveFailingWork = true;
  private stopping = false;

  constructor(
    readonly provider: Adapter,
    private readonly kinds: string[],
    private readonly database: Database,
    private readonly leases: Leases,
    private readonly reports: Reports,
    config: EffectSettings,
  ) {
    const { PROVIDER_CONCURRENCY } = config;
    this.window = new KeyWindow(provider, config);
    this.breaker = new CircuitBreaker(PROVIDER_CONCURRENCY, () => this.providerAnswers());
    this.failingBreaker = new CircuitBreaker(Math.ceil(PROVIDER_CONCURRENCY * FAILING_SHARE));
  }

  /** A commit has left work to do. */
  notify(): void {
    this.mayHaveWork = true;
    this.wake();
  }

  async poll(): Promise<void> {
    this.mayHaveFailingWork = true;
    this.notify();
    await this.leasing;
  }

  async stop(): Promise<void> {
    this.stopping = true;
    await this.leasing?.catch(() => {});
    await Promise.all(this.running.values());
  }

  private wake(): void {
    const mayHaveAny = this.mayHaveWork || (this.mayHaveFailingWork && this.roomForFailing() > 0);
    if (this.leasing || this.room() <= 0 || !mayHaveAny) return;
    this.leasing = this.fill();
    this.leasing.then(
      () => {
        this.leasing = undefined;
        this.wake();
      },
      // The next poll tries again, and logs the error.
      () => (this.leasing = undefined),
    );
  }

  private async fill(): Promise<void> {
    await nextTurn(); // Attempts that end in the same turn share one lease query.
    if (this.mayHaveWork) {
      this.mayHaveWork = false; // Cleared first: a commit during the query sets it again.
      if (await this.lease(this.room(), false)) this.mayHaveWork = true;
    }
    if (this.mayHaveFailingWork) {
      this.mayHaveFailingWork = await this.lease(this.roomForFailing(), true);
    }
  }

  private room(): number {
    return this.stopping ? 0 : this.breaker.allowed - this.running.size;
  }

  private roomForFailing(): number {
    const running = [...this.running.keys()].filter(({ failing }) => failing).length;
    return Math.min(this.room(), this.failingBreaker.allowed - running);
  }

  /** Starts up to `count` attempts, and says whether more effects may be due. */
  private async lease(count: number, failing: boolean): Promise<boolean> {
    if (count <= 0) return true;
    const leased = await this.leases.take(this.kinds, count, failing);
    for (const effect of leased) {
      const task = this.attempt(effect).then(() => {
        this.running.delete(effect);
        this.wake();
      });
      this.running.set(effect, task);
    }
    return leased.length === count;
  }

  private async attempt(effect: Effect): Promise<void> {
    const { operationId, request } = effect;
    const { inReachSince } = this.database;
    const span = startSpan(request.kind, SpanKind.CLIENT, effect.traceparent ?? undefined);
    const { traceparent } = span;
    const attempt = new Attempt(effect, this.provider, {
      terms: (age) => this.window.terms(age),
      lease: this.leases.hold(effect),
      inReachSince,
      traceparent,
    });
    const result = await attempt.run();

    const outcome = outcomeOf(result);
    span.end({ 'operation.id': operationId, 'effect.outcome': outcome });
    attempts.inc({ outcome, kind: request.kind });
    const detail = 'detail' in result ? result.detail : undefined;
    this.logger.log(`${request.kind} ${outcome}`, { operationId, detail });

    const recorded = this.reports
      .record({ leased: effect, inReachSince, calls: attempt.calls.made, result, traceparent })
      .catch((error: unknown) =>
        this.logger.warn(`Cannot record it yet: ${messageOf(error)}`, { operationId }),
      );
    await Promise.all([recorded, this.updateBreakers(effect, result)]);
  }

  private async updateBreakers(effect: Effect, result: AttemptResult): Promise<void> {
    if (result.kind === 'succeeded') this.lastSucceeded = effect;
    await Promise.all([this.breaker.observe(result), this.failingBreaker.observe(result)]);
  }

  /** Tells an outage from effects that fail by themselves, by asking about one that went well. */
  private async providerAnswers(): Promise<boolean> {
    const good = this.lastSucceeded && plainCall(this.lastSucceeded);
    try {
      await ((good && this.provider.search?.(good)) ?? this.window.terms('fresh'));
      return true;
    } catch {
      return false;
    }
  }
}
