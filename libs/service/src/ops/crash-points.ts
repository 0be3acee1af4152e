import { Logger } from '@nestjs/common';

/** The windows in which a crash could lose or repeat work. */
export const CRASH_POINTS = [
  'before-commit',
  'before-reply',
  'before-offset-commit',
  'before-provider-call',
  'after-provider-call',
] as const;

export type CrashPoint = (typeof CRASH_POINTS)[number];

/** The text that a subject must contain, by point. Only `DEMO_MODE` has a route that fills it. */
export const armedCrashPoints = new Map<CrashPoint, string>();

/** Dies as if by a power cut, if this point is armed for this subject. */
export function crashPoint(point: CrashPoint, subject: () => unknown): void {
  const match = armedCrashPoints.get(point);
  if (match === undefined || !JSON.stringify(subject()).includes(match)) return;
  Logger.fatal(`Crashing on purpose at ${point}`, 'CrashPoints');
  process.kill(process.pid, 'SIGKILL');
}
