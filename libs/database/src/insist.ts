import { backoffMs, messageOf, SECOND } from '@app/service';
import { setTimeout as sleep } from 'node:timers/promises';

const stuck = new Map<object, string>();

/** Repeats database work that must not be skipped, until it succeeds or the signal aborts. */
export async function insist<Result>(
  signal: AbortSignal,
  work: () => Promise<Result>,
): Promise<Result> {
  try {
    for (let attempt = 1; ; attempt++) {
      signal.throwIfAborted();
      try {
        return await work();
      } catch (error) {
        stuck.set(work, messageOf(error));
        await sleep(backoffMs(attempt, SECOND));
      }
    }
  } finally {
    stuck.delete(work);
  }
}

/** Why some work in this process is being repeated, if any is. */
export function whyInsisting(): string | undefined {
  const [cause] = stuck.values();
  return cause;
}
