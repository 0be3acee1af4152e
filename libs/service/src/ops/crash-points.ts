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

/** `kill` dies as if by a power cut. `throw` fails the work, as a bug would, until it is disarmed. */
export const CRASH_ACTIONS = ['kill', 'throw'] as const;

interface Arming {
  /** The text that a subject must contain. */
  match: string;
  action: (typeof CRASH_ACTIONS)[number];
}

/** Only `DEMO_MODE` has a route that fills it. */
export const armedCrashPoints = new Map<CrashPoint, Arming>();

/** Dies or throws, if this point is armed for this subject. */
export function crashPoint(point: CrashPoint, subject: () => unknown): void {
  const armed = armedCrashPoints.get(point);
  if (!armed || !JSON.stringify(subject()).includes(armed.match)) return;
  if (armed.action === 'throw') throw new Error(`Failing on purpose at ${point}`);
  Logger.fatal(`Crashing on purpose at ${point}`, 'CrashPoints');
  process.kill(process.pid, 'SIGKILL');
}
