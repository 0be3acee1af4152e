import { backoffMs, SECOND } from '@app/service';
import type { AttemptResult } from './result.js';

/** This many attempts in a row without an answer suggest an outage. */
const OUTAGE_STREAK = 20;
const MAX_PAUSE_MS = 4 * SECOND;

/** Decides how many attempts may run: all of them, or in an outage one after each pause. */
export class CircuitBreaker {
  private limit: number;
  private streak = 0;
  private pauses = 0;
  private pause = { until: 0, cause: '' };
  private probing: Promise<boolean> | undefined;

  /** @param probe Says whether the provider answers a call that the failing effects have no part in. */
  constructor(
    private readonly max: number,
    private readonly probe = async (): Promise<boolean> => false,
  ) {
    this.limit = max;
  }

  /** Why all calls are paused, if they are. */
  get pausedBy(): string | undefined {
    return Date.now() < this.pause.until ? this.pause.cause : undefined;
  }

  get allowed(): number {
    return this.pausedBy === undefined ? this.limit : 0;
  }

  async observe(result: AttemptResult): Promise<void> {
    if (result.kind === 'unavailable') return this.open(result.detail, result.retryAfterMs);
    if (result.kind !== 'unknown') return this.recover();
    if (++this.streak < OUTAGE_STREAK) return;
    this.probing ??= this.probe().finally(() => (this.probing = undefined));
    return (await this.probing) ? this.recover() : this.open(result.detail);
  }

  /** Each answer allows one more attempt, so the load doubles with each round trip. */
  private recover(): void {
    this.limit = Math.min(this.max, this.limit + 1);
    this.streak = this.pauses = 0;
  }

  private open(cause: string, retryAfterMs = 0): void {
    // Attempts that were already running when the pause began do not make it longer.
    const backoff = this.pausedBy === undefined ? backoffMs(++this.pauses, MAX_PAUSE_MS) : 0;
    const until = Math.max(this.pause.until, Date.now() + Math.max(backoff, retryAfterMs));
    this.pause = { until, cause };
    this.limit = 1;
  }
}
