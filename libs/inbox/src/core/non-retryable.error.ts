import { MissingRow, postgresError, UNIQUE_VIOLATION } from '@app/database';

/** Why a message is a dead letter. A `gap` has no message: it says that some may be missing. */
export const REASONS = ['invalid', 'conflict', 'failed', 'expired', 'gap'] as const;
export type Reason = (typeof REASONS)[number];

/** Makes a message a dead letter at once. A handler throws it when no retry can help. */
export class NonRetryableError extends Error {
  readonly reason: Reason;

  constructor(message: string, options: ErrorOptions & { reason?: Reason } = {}) {
    super(message, options);
    this.reason = options.reason ?? 'failed';
  }
}

/** Some of the database's errors say that the message itself is wrong. */
export function asNonRetryable(cause: unknown): NonRetryableError | undefined {
  if (cause instanceof NonRetryableError) return cause;
  const refuse = (reason: Reason, message: string): NonRetryableError =>
    new NonRetryableError(message, { reason, cause });
  if (cause instanceof MissingRow) return refuse('invalid', cause.message);
  const { code, message = '', detail } = postgresError(cause) ?? {};
  // Another operation has made the row that this one would make.
  if (code === UNIQUE_VIOLATION) return refuse('conflict', `${message}. ${detail}`);
  // A value that its column cannot hold.
  return code?.startsWith('22') ? refuse('invalid', message) : undefined;
}
