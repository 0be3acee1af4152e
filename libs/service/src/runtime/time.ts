export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

export function duration(ms: number): string {
  if (ms === Infinity) return 'for ever';
  if (ms >= 2 * DAY) return `${Number((ms / DAY).toFixed(2))} days`;
  return ms >= HOUR ? `${Number((ms / HOUR).toFixed(2))} hours` : `${ms} ms`;
}

/** Doubles from 250 ms up to a cap. Half of it is random, so that failures do not return together. */
export function backoffMs(attempt: number, capMs: number): number {
  return Math.min(capMs, 250 * 2 ** (attempt - 1)) * (0.5 + Math.random() / 2);
}

export class TimedOut extends Error {}

/** Stops waiting for work that cannot be cancelled. */
export async function within<Result>(ms: number, work: Promise<Result>): Promise<Result> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(new TimedOut(`No answer within ${ms} ms`)), ms);
  });
  return Promise.race([work, late]).finally(() => clearTimeout(timer));
}
