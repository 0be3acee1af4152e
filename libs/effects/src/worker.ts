import { Database } from '@app/database';
import { Checks, messageOf, PeriodicTasks, SpanKind, startSpan } from '@app/service';
import { Injectable, Logger, type BeforeApplicationShutdown } from '@nestjs/common';
import { randomUUID } from 'node:crypto';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { Counter } from 'prom-client';
import { Attempt, type AttemptResult } from './attempt.js';
import { CircuitBreaker } from './circuit-breaker.js';
import { EFFECT_COLUMNS, keyOf, type Effect } from './effect.entity.js';
import { EffectsService } from './effects.service.js';
import { EffectSettings } from './effects.settings.js';
import { KeyWindow } from './key-window.js';
import { Provider } from './provider.js';
import { outcomeOf } from './transitions.js';

/** A poll finds retries that have come due, and the work of replicas that died. */
const POLL_MS = 500;
/** The share of the concurrency that failing effects may take. */
const FAILING_SHARE = 1 / 4;

const attempts = new Counter({
  name: 'effect_attempts_total',
  help: 'Attempts at the provider, by what they found out',
  labelNames: ['outcome'],
});

/** Leases the effects that are due, attempts each, and records the result. */
@Injectable()
export class EffectWorker implements BeforeApplicationShutdown {
  private readonly logger = new Logger('Effects');
  private readonly running = new Map<Effect, Promise<void>>();
  /** Limits all attempts. It opens only if the provider itself is down. */
  private readonly breaker: CircuitBreaker;
  /** Limits the attempts at failing effects, which therefore delay no others. */
  private readonly failingBreaker: CircuitBreaker;
  private readonly leaseMs: number;
  private lastSucceeded: Effect | undefined;
  private leasing: Promise<void> | undefined;
  private mayHaveWork = true;
  private mayHaveFailingWork = true;
  private stopping = false;

  constructor(
    private readonly database: Database,
    private readonly provider: Provider,
    private readonly window: KeyWindow,
    private readonly effects: EffectsService,
    { PROVIDER_CONCURRENCY, PROVIDER_TIMEOUT_MS }: EffectSettings,
    tasks: PeriodicTasks,
    checks: Checks,
  ) {
    this.breaker = new CircuitBreaker(PROVIDER_CONCURRENCY, () => this.providerAnswers());
    this.failingBreaker = new CircuitBreaker(Math.ceil(PROVIDER_CONCURRENCY * FAILING_SHARE));
    this.leaseMs = 2 * PROVIDER_TIMEOUT_MS;
    effects.due.subscribe(() => {
      this.mayHaveWork = true;
      this.wake();
    });
    tasks.every(POLL_MS, 'attempt effects', async () => {
      this.mayHaveWork = this.mayHaveFailingWork = true;
      this.wake();
      await this.leasing;
    });
    checks.pipeline.set('effects', async () => {
      const cause = this.breaker.pausedBy;
      if (cause !== undefined) throw new Error(`Calls to the provider are held back: ${cause}`);
    });
  }

  async beforeApplicationShutdown(): Promise<void> {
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
    // In a transaction, so that nothing is leased from a database that has yet to be recovered.
    const leased = await this.database.begin((tx) =>
      tx.query<Effect>(
        `UPDATE external_effects
       SET due_at = now() + $3 * interval '1 ms', version = version + 1, fencing_token = $4
       WHERE ctid = ANY (ARRAY(
         SELECT ctid FROM external_effects WHERE failing = $2 AND due_at <= now()
         ORDER BY due_at LIMIT $1 FOR UPDATE SKIP LOCKED))
       RETURNING ${EFFECT_COLUMNS}`,
        [count, failing, this.leaseMs, randomUUID()],
      ),
    );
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
      keepLease: this.leaseKeeper(effect),
      inReachSince,
      traceparent,
    });
    const result = await attempt.run();

    const outcome = outcomeOf(result);
    span.end({ 'operation.id': operationId, 'effect.outcome': outcome });
    attempts.inc({ outcome });
    const detail = 'detail' in result ? result.detail : undefined;
    this.logger.log(`${request.kind} ${outcome}`, { operationId, detail });

    const recorded = this.effects
      .record({ leased: effect, inReachSince, calls: attempt.calls, result, traceparent })
      .catch((error: unknown) =>
        this.logger.warn(`Cannot record it yet: ${messageOf(error)}`, { operationId }),
      );
    await Promise.all([recorded, this.updateBreakers(effect, result)]);
  }

  /** Renews a lease once a quarter of it has passed. The rest outlasts a call and its recording. */
  private leaseKeeper({ id, version, fencingToken }: Effect): () => Promise<void> {
    let renewedAt = Date.now();
    return async () => {
      if (Date.now() < renewedAt + this.leaseMs / 4) return;
      renewedAt = Date.now();
      const renewed = await this.database.query(
        `UPDATE external_effects SET due_at = now() + $4 * interval '1 ms'
         WHERE id = $1 AND version = $2 AND fencing_token = $3 RETURNING 1`,
        [id, version, fencingToken, this.leaseMs],
      );
      if (renewed.length === 0) throw new Error('The lease was lost');
    };
  }

  private async updateBreakers(effect: Effect, result: AttemptResult): Promise<void> {
    if (result.kind === 'succeeded') this.lastSucceeded = effect;
    await Promise.all([this.breaker.observe(result), this.failingBreaker.observe(result)]);
  }

  /** Tells an outage from effects that fail by themselves, by asking about one that went well. */
  private async providerAnswers(): Promise<boolean> {
    const good = this.lastSucceeded;
    try {
      if (good) await this.provider.search({ key: keyOf(good), request: good.request });
      else await this.window.terms('fresh');
      return true;
    } catch {
      return false;
    }
  }
}
