import { backoffMs, HOUR, MINUTE, SECOND } from '@app/service';
import { outcomeOf, type AttemptResult } from './attempts/result.js';
import { knows, type AttemptRecord, type Effect } from './effect.entity.js';
import { afterNews, unheardNews } from './news/after-news.js';
import type { Receipt } from './provider.js';

/** How often the provider is asked about one effect while its outcome stays unknown. */
const MAX_BACKOFF_MS = 10 * SECOND;
/** An accepted effect is asked after each time that its age has doubled, within these bounds. */
const [MIN_POLL_MS, MAX_POLL_MS] = [MINUTE, HOUR];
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
  const isNewReceipt = result.kind === 'succeeded' && !knows(effect, result.receipt.id);
  if (!holdsLease && !isNewReceipt) return undefined;

  const attempts = [...effect.attempts, toRecord(report, now)].slice(-ATTEMPTS_KEPT);
  const unanswered = attempts.slice(-FAILING_AFTER).filter(({ outcome }) => outcome === 'unknown');
  const failing = unanswered.length === FAILING_AFTER;
  const recorded = { ...effect, attempts, failing, fencingToken: null };
  if (result.kind === 'unknown' || result.kind === 'running' || result.kind === 'unavailable') {
    const waitMs = 'retryAfterMs' in result ? result.retryAfterMs : 0;
    const dueAt = later(now, waitMs + backoffMs(effect.attempts.length + 1, MAX_BACKOFF_MS));
    const keepsStatus = result.kind === 'unavailable' || effect.onlyNews;
    return { ...recorded, status: keepsStatus ? effect.status : statusWhileAsking(effect), dueAt };
  }
  const news = holdsLease ? unheardNews(effect, leased) : effect.news;
  const answered = { ...recorded, news, onlyNews: false, accepted: null, dueAt: null };
  return afterNews({ ...answered, ...changeFor(effect, result, now) }, now);
}

function changeFor(effect: Effect, result: AttemptResult, now: Date): Partial<Effect> {
  const { goal } = effect;
  switch (result.kind) {
    case 'succeeded':
      return changeForReceipts(effect, [result.receipt, ...(result.surplus ?? [])], now);
    case 'accepted': {
      const ageMs = now.getTime() - effect.authorisedAt.getTime();
      return {
        status: 'accepted',
        goal: goal === 'abort' ? goal : 'perform',
        accepted: { id: result.id, data: result.data },
        keySpent: false,
        dueAt: later(now, Math.min(MAX_POLL_MS, Math.max(MIN_POLL_MS, ageMs))),
      };
    }
    case 'declined':
      if (effect.receipt) {
        const reversed = [...effect.reversed, effect.receipt.id];
        return { status: 'review', receipt: null, reversed };
      }
      // What an undo was to take back still stands, so someone must see to it.
      if (effect.undoes) return { status: 'review' };
      return { status: 'declined', goal: goal === 'withdraw' ? 'abort' : goal };
    case 'review':
      return { status: 'review' };
    case 'spent':
      return {
        status: endedWithNothingDone(effect) ? effect.status : 'unknown',
        keySpent: true,
        lagMs: result.lagMs,
        dueAt: later(now, result.lagMs + 1),
      };
    case 'confirmedAbsent':
      if (goal === 'abort') return { status: 'aborted' };
      if (goal !== 'renew') return { status: 'review' };
      return {
        status: 'unknown',
        goal: 'perform',
        generation: effect.generation + 1,
        authorisedAt: now,
        keySpent: false,
        state: null,
        sent: false,
        dueAt: now,
      };
    default:
      return {};
  }
}

function changeForReceipts(effect: Effect, found: Receipt[], now: Date): Partial<Effect> {
  // Only the operator knows whether the settlement by hand covered this receipt.
  if (effect.status === 'dismissed') return { status: 'review' };
  const fresh = found.filter(({ id }) => !knows(effect, id));
  // After a restore, the receipt can be a surplus that had been undone. One that stands replaces it.
  const isReplaced = effect.receipt?.undone && effect.goal !== 'abort' && !fresh[0]?.undone;
  if (effect.receipt) fresh.splice(isReplaced ? 1 : 0, 0, effect.receipt);
  const [receipt, ...surplus] = fresh;
  // A decline has been announced, and the caller may have acted on it. So a late success is undone.
  const isTooLate = effect.status === 'declined' && effect.goal !== 'abort';
  return {
    status: 'succeeded',
    receipt,
    surplus: [...effect.surplus, ...surplus],
    ...(isTooLate && { goal: 'abort', goalSetAt: now }),
  };
}

/** The effect after a cancellation at `time`. If it was aborted before, it is checked again. */
export function afterCancel(effect: Effect, time: Date, now: Date): Effect | undefined {
  const isDone = effect.status === 'succeeded' || effect.status === 'dismissed';
  // A repeat must not restart the wait for proof, or the proof might never come.
  if (effect.goal === 'abort' && (isDone || (effect.dueAt && !effect.onlyNews))) return undefined;
  const cancelled: Effect = { ...effect, goal: 'abort', goalSetAt: time };
  return isDone ? cancelled : { ...reopened(cancelled, now), status: statusWhileAsking(effect) };
}

/** The effect after a withdrawal, which leaves alone one that has ended or has another goal. */
export function afterWithdrawal(effect: Effect, time: Date, now: Date): Effect | undefined {
  const isUnderWay = effect.dueAt && !effect.onlyNews;
  if (!isUnderWay || effect.goal === 'abort' || effect.goal === 'renew') return undefined;
  return { ...reopened(effect, now), goal: 'withdraw', goalSetAt: time };
}

/** The effect after an operator has set it going again. A cancellation is never taken back. */
export function afterReview(
  effect: Effect,
  goal: 'check' | 'renew',
  time: Date,
  now: Date,
): Effect {
  const open: Effect = { ...reopened(effect, now), status: 'unknown' };
  return effect.goal === 'abort' ? open : { ...open, goal, goalSetAt: time };
}

/** The effect after an operator has settled it by hand. It can never be sent again. */
export function afterDismissal(effect: Effect, time: Date): Effect {
  return { ...effect, status: 'dismissed', goal: 'abort', goalSetAt: time };
}

function reopened(effect: Effect, now: Date): Effect {
  return { ...effect, keySpent: false, onlyNews: false, dueAt: now };
}

/** What is known stays known while the provider is asked again. */
function statusWhileAsking(effect: Effect): Effect['status'] {
  return endedWithNothingDone(effect) || effect.status === 'accepted' ? effect.status : 'unknown';
}

function endedWithNothingDone({ status }: Effect): boolean {
  return status === 'aborted' || status === 'declined';
}

function later(now: Date, ms: number): Date {
  return new Date(now.getTime() + ms);
}

function toRecord({ leased, calls, result }: AttemptReport, now: Date): AttemptRecord {
  const { id } = 'receipt' in result ? result.receipt : 'id' in result ? result : { id: undefined };
  const detail = 'detail' in result ? result.detail : id;
  return {
    at: now.toISOString(),
    generation: leased.generation,
    calls,
    outcome: outcomeOf(result),
    // The text is the provider's, and Postgres stores neither NUL nor half a surrogate pair.
    detail: detail?.slice(0, 300).toWellFormed().replaceAll('\0', ''),
  };
}
