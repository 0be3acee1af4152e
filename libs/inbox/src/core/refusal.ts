export const REASONS = ['invalid', 'conflict', 'failed', 'expired'] as const;
export type Reason = (typeof REASONS)[number];

/** Parks an event as a dead letter. A handler may throw it to choose the reason. */
export class Refusal extends Error {
  constructor(
    readonly reason: Reason,
    message: string,
  ) {
    super(message);
  }
}
