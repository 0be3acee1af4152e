import { messageOf, SECOND } from '@app/service';
import { setTimeout as sleep } from 'node:timers/promises';

/** Several times what a restart, a rebalance and a lease take together. */
const PATIENCE_MS = 45 * SECOND;

/** Looks until something is found. An error is no reason to stop: a service may be restarting. */
export async function until<Found>(
  what: string,
  look: () => Found | false | null | undefined | Promise<Found | false | null | undefined>,
  patienceMs = PATIENCE_MS,
): Promise<Found> {
  const deadline = Date.now() + patienceMs;
  for (;;) {
    let cause = '';
    try {
      const found = await look();
      if (found) return found;
    } catch (error) {
      cause = `: ${messageOf(error)}`;
    }
    if (Date.now() > deadline) throw new Error(`Gave up waiting for ${what}${cause}`);
    await sleep(100);
  }
}
