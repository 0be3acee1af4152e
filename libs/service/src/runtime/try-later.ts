import { Problem } from '../http/problem.js';
import { DAY, SECOND } from './time.js';

const MAX_AFTER_MS = 365 * DAY;

/**
 * The work cannot be done now, and the same work may succeed later. A request is answered with
 * 503. A message is retried, after `afterMs` if that is given.
 */
export class TryLater extends Problem {
  readonly afterMs: number | undefined;

  constructor(message: string, { afterMs }: { afterMs?: number } = {}) {
    // A time that was worked out from a missing or malformed header counts as none.
    const ms = afterMs !== undefined && afterMs < MAX_AFTER_MS ? Math.max(0, afterMs) : undefined;
    super(503, message, { retryAfterSeconds: Math.ceil((ms || SECOND) / SECOND) });
    this.afterMs = ms;
  }
}
