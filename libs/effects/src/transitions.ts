import { backoffMs, SECOND } from '@app/service';
import type { Verdict } from './attempt.js';
import type { Effect } from './effect.js';

/** How often the provider is asked about one effect while its outcome stays unknown. */
const MAX_BACKOFF_MS = 10 * SECOND;
const ATTEMPTS_KEPT = 20;

export interface Report {
  /** The effect as it was when the attempt leased it. */
  leased: Pick<Effect, 'id' | 'version' | 'generation'>;
  calls: string[];
  verdict: Verdict;
}

/** `recheck` looks again under the same key and goal. */
export type Direction = 'abort' | 'renew' | 'recheck';

/** The effect after an attempt, or undefined if the attempt has nothing to add. */
export function afterAttempt(
  effect: Effect,
  { leased, calls, verdict }: Report,
  now: Date,
): Effect | undefined {
  // A worker that has been overtaken may bring one piece of news: that money moved.
  const isNews = verdict.kind === 'succeeded' && verdict.receipt.id !== effect.receipt?.id;
  if (leased.version !== effect.version && !isNews) return undefined;

  const detail =
    'receipt' in verdict ? verdict.receipt.id : 'detail' in verdict ? verdict.detail : undefined;
  const record = {
    at: now.toISOString(),
    generation: leased.generation,
    calls,
    outcome: verdict.kind,
    // The provider's words, made storable.
    detail: detail?.slice(0, 300).toWellFormed().replaceAll('\0', ''),
  };
  return {
    ...effect,
    ...changeFor(effect, verdict, now),
    version: effect.version + 1,
    attempts: [...effect.attempts, record].slice(-ATTEMPTS_KEPT),
  };
}

function changeFor(effect: Effect, verdict: Verdict, now: Date): Partial<Effect> {
  const after = (ms: number): Date => new Date(now.getTime() + ms);
  const backoff = (): number => backoffMs(effect.attempts.length + 1, MAX_BACKOFF_MS);
  switch (verdict.kind) {
    case 'succeeded':
      return { status: 'succeeded', receipt: effect.receipt ?? verdict.receipt, dueAt: null };
    case 'declined':
    case 'review':
      return { status: verdict.kind, dueAt: null };
    case 'unknown':
    case 'running':
      return { status: 'unknown', dueAt: after(backoff()) };
    case 'unavailable':
      return { dueAt: after(verdict.retryAfterMs + backoff()) };
    case 'sealed':
      return {
        status: 'unknown',
        sealed: true,
        lagMs: verdict.lagMs,
        dueAt: after(verdict.lagMs + 1),
      };
    case 'undone':
      if (effect.goal !== 'renew')
        return { status: effect.goal === 'abort' ? 'aborted' : 'review', dueAt: null };
      return {
        goal: 'perform',
        generation: effect.generation + 1,
        authorisedAt: now,
        sealed: false,
        dueAt: now,
      };
  }
}

/** The effect after an operation, authorised at `time`, has given it a direction. */
export function afterSteering(effect: Effect, direction: Direction, time: Date, now: Date): Effect {
  // An abort is never taken back.
  const keepsGoal = direction === 'recheck' || effect.goal === 'abort';
  const steered = {
    ...effect,
    ...(keepsGoal ? {} : { goal: direction, steeredAt: time }),
    version: effect.version + 1,
  };
  const isOver =
    effect.status === 'succeeded' ||
    effect.status === 'aborted' ||
    (effect.status === 'declined' && steered.goal === 'abort');
  return isOver ? steered : { ...steered, status: 'unknown', sealed: false, dueAt: now };
}
