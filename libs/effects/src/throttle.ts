import { backoffMs, SECOND } from '@app/service';
import type { Verdict } from './attempt.js';

/** This many attempts in a row without an answer mean an outage, and not bad luck. */
const OUTAGE_STREAK = 20;
const MAX_PAUSE_MS = 4 * SECOND;

/** Decides how many attempts may run: all of them, or in an outage one probe after each pause. */
export class Throttle {
  /** Why calls are being held back, if they are. */
  cause: string | undefined;
  private limit: number;
  private streak = 0;
  private pauses = 0;
  private pausedUntil = 0;

  constructor(private readonly max: number) {
    this.limit = max;
  }

  allowed(now: number): number {
    return now < this.pausedUntil ? 0 : this.limit;
  }

  observe(verdict: Verdict, now: number): void {
    if (verdict.kind !== 'unknown' && verdict.kind !== 'unavailable') {
      // Each answer adds one, so the load doubles with each round trip and never returns at once.
      this.limit = Math.min(this.max, this.limit + 1);
      [this.streak, this.pauses, this.cause] = [0, 0, undefined];
      return;
    }
    if (verdict.kind === 'unknown' && ++this.streak < OUTAGE_STREAK) return;
    // Attempts that were running when the pause began say nothing new.
    const pause = now < this.pausedUntil ? 0 : backoffMs(++this.pauses, MAX_PAUSE_MS);
    const asked = verdict.kind === 'unavailable' ? verdict.retryAfterMs : 0;
    this.pausedUntil = Math.max(this.pausedUntil, now + pause, now + asked);
    [this.limit, this.cause] = [1, verdict.detail];
  }
}
