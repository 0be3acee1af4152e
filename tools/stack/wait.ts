import { setTimeout as sleep } from 'node:timers/promises';

/** Polls until a reading is truthy, and returns it. One that throws counts as "not yet". */
export async function waitUntil<Reading>(
  what: string,
  read: () => Promise<Reading>,
  limitMs = 60_000,
): Promise<Reading> {
  let cause: unknown;
  for (const deadline = Date.now() + limitMs; Date.now() < deadline; await sleep(200)) {
    cause = undefined;
    const reading = await read().catch((error: unknown) => void (cause = error));
    if (reading) return reading;
  }
  const detail = cause instanceof Error ? `: ${cause.message}` : '';
  throw new Error(`Gave up waiting until ${what}${detail}`, { cause });
}
