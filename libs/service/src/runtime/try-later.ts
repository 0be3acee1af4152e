import { Problem } from '../http/problem.js';
import { SECOND } from './time.js';

/**
 * The work cannot be done now, and the same work may succeed later. A request is answered with
 * 503. A message is retried, after `afterMs` if that is given.
 */
export class TryLater extends Problem {
  readonly afterMs: number | undefined;

  constructor(message: string, { afterMs }: { afterMs?: number } = {}) {
    super(503, message, { retryAfterSeconds: Math.ceil((afterMs ?? SECOND) / SECOND) });
    this.afterMs = afterMs;
  }
}
