import { backoffMs, SECOND } from '@app/service';
import type { AttemptResult } from './attempt.js';
import type { AttemptRecord, Effect } from './effect.entity.js';

/** How often the provider is asked about one effect while its outcome stays unknown. */
const MAX_BACKOFF_MS = 10 * SECOND;
const ATTEMPTS_KEPT = 20;
/** An effect counts as failing after this many attempts in a row without an answer. */
const FAILING_AFTER = 3;

export interface AttemptReport {
  /** The effect as it was when the attempt leased it. */
  leased: Effect;
  /** `Database.inReachSince` at that time. */
  inReachSince: Date;
  calls: string[];
  result: AttemptResult;
  traceparent?: string | undefined;
}

/** The name of a result in stored attempts, logs and metrics. */
export function outcomeOf({ kind }: AttemptResult): string {
  return kind === 'spent' ? 'sealed' : kind === 'confirmedAbsent' ? 'undone' : kind;
}

/** The effect after an attempt, or undefined if the attempt has nothing to add. */
export function afterAttempt(
  effect: Effect,
  report: AttemptReport,
  now: Date,
  inReachSince: Date,
): Effect | undefined {
  const { leased, result } = report;
  const holdsLease =
    leased.fencingToken === effect.fencingToken &&
    leased.version === effect.version &&
    // A restore can bring back a lease that had ended.
    report.inReachSince >= inReachSince;
  // A new receipt counts even without the lease, because the provider has acted.
  const isNewReceipt = result.kind === 'succeeded' && result.receipt.id !== effect.receipt?.id;
  if (!holdsLease && !isNewReceipt) return undefined;

  const attempts = [...effect.attempts, toRecord(report, now)].slice(-ATTEMPTS_KEPT);
  const unanswered = attempts.slice(-FAILING_AFTER).filter(({ outcome }) => outcome === 'unknown');
  return {
    ...effect,
    ...changeFor(effect, result, now),
    attempts,
    failing: unanswered.length === FAILING_AFTER,
  };
}

function changeFor(effect: Effect, result: AttemptResult, now: Date): Partial<Effect> {
  const after = (ms: number): Date => new Date(now.getTime() + ms);
  const backoff = (): number => backoffMs(effect.attempts.length + 1, MAX_BACKOFF_MS);
  const status = endedWithNothingDone(effect) ? effect.status : 'unknown';
  switch (result.kind) {
    case 'succeeded':
      // Only the operator knows whether the settlement by hand covered this receipt.
      if (effect.status === 'dismissed') return { status: 'review' };
      return { status: 'succeeded', receipt: effect.receipt ?? result.receipt, dueAt: null };
    case 'declined':
    case 'review':
      return { status: result.kind, dueAt: null };
    case 'unknown':
    case 'running':
      return { status, dueAt: after(backoff()) };
    case 'unavailable':
      return { dueAt: after(result.retryAfterMs + backoff()) };
    case 'spent':
      return { status, keySpent: true, lagMs: result.lagMs, dueAt: after(result.lagMs + 1) };
    case 'confirmedAbsent':
      if (effect.goal === 'abort') return { status: 'aborted', dueAt: null };
      if (effect.goal !== 'renew') return { status: 'review', dueAt: null };
      return {
        goal: 'perform',
        generation: effect.generation + 1,
        authorisedAt: now,
        keySpent: false,
        dueAt: now,
      };
  }
}

/** The effect after a cancellation at `time`. If it was aborted before, it is checked again. */
export function afterCancel(effect: Effect, time: Date, now: Date): Effect | undefined {
  const isDone = effect.status === 'succeeded' || effect.status === 'dismissed';
  // A repeat must not restart the wait for proof, or the proof might never come.
  if (effect.goal === 'abort' && (isDone || effect.dueAt)) return undefined;
  const cancelled: Effect = { ...effect, goal: 'abort', goalSetAt: time };
  if (isDone) return cancelled;
  const status = endedWithNothingDone(effect) ? effect.status : 'unknown';
  return { ...cancelled, status, keySpent: false, dueAt: now };
}

/** The effect after an operator has set it going again. A cancellation is never taken back. */
export function afterReview(
  effect: Effect,
  goal: 'check' | 'renew',
  time: Date,
  now: Date,
): Effect {
  const reopened: Effect = { ...effect, status: 'unknown', keySpent: false, dueAt: now };
  return effect.goal === 'abort' ? reopened : { ...reopened, goal, goalSetAt: time };
}

/** The effect after an operator has settled it by hand. It can never be sent again. */
export function afterDismissal(effect: Effect, time: Date): Effect {
  return { ...effect, status: 'dismissed', goal: 'abort', goalSetAt: time };
}

/** Such an effect keeps its status while it is checked again, until something is found. */
function endedWithNothingDone({ status }: Effect): boolean {
  return status === 'aborted' || status === 'declined';
}

function toRecord({ leased, calls, result }: AttemptReport, now: Date): AttemptRecord {
  const detail =
    'receipt' in result ? result.receipt.id : 'detail' in result ? result.detail : undefined;
  return {
    at: now.toISOString(),
    generation: leased.generation,
    calls,
    outcome: outcomeOf(result),
    // The text is the provider's, and Postgres stores neither NUL nor half a surrogate pair.
    detail: detail?.slice(0, 300).toWellFormed().replaceAll('\0', ''),
  };
}
