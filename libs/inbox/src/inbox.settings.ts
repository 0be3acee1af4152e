import { clockSkew, HOUR, positive, settings } from '@app/service';
import { z } from 'zod';

/** What `onError` learns besides the error. */
export interface ErrorContext {
  /** The event's type, unless the message cannot be read. */
  type?: string;
  scope?: string;
  operationId?: string;
  /** Where the broker held the message. */
  occurrence: Readonly<Record<string, string | number>>;
  /** False if the message has become a dead letter. */
  willRetry: boolean;
}

// oxlint-disable-next-line typescript/no-explicit-any -- The request's type is the app's own.
type NameCaller = (request: any) => string | number | undefined;

export class InboxSettings extends settings({
  INBOX_RETENTION_DAYS: positive(90),
  /** Without it, the reply to a request is kept for good. Its key always is. */
  REPLY_RETENTION_DAYS: z.coerce.number().int().positive().optional(),
  /** For how long a failing message is retried, unless its handler sets `retryForMs`. */
  INBOX_RETRY_FOR_MS: z.coerce.number().int().min(0).default(HOUR),
  CLOCK_SKEW_MS: clockSkew,
  /** Called with each error of a handler, and with each message that is refused. */
  onError: z.custom<(error: unknown, context: ErrorContext) => unknown>().optional(),
  /** Names who sent a request, after the guards have run. Each caller has keys of its own. */
  caller: z.custom<NameCaller>().optional(),
}) {}
