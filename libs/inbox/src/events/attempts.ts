import { DatabaseUnavailable, Overloaded } from '@app/database';
import { backoffMs, messageOf, SECOND, TryLater } from '@app/service';
import { Injectable, Logger } from '@nestjs/common';
import { asNonRetryable, NonRetryableError } from '../core/non-retryable.error.js';
import { InboxSettings, type ErrorContext } from '../inbox.settings.js';
import type { Message } from './message.js';
import { Receiver, type ApplyOptions, type Failure, type ReceivedEvent } from './receiver.js';
import { operationIdOf } from './stored-message.js';

/** So that a message is applied within a minute of its cause being fixed. */
const MAX_BACKOFF_MS = 30 * SECOND;

/** What must happen to a message after an attempt. */
export type NextStep =
  | { kind: 'done' }
  | { kind: 'park'; error: NonRetryableError }
  /** Without an error, it has not been tried. */
  | { kind: 'wait'; delayMs: number; error?: string };

export interface History {
  failures: number;
  failingForMs: number;
}

/** The retry policy. */
export function stepAfter(
  error: unknown,
  { failures, failingForMs }: History,
  retryForMs: number,
): NextStep {
  const final = asNonRetryable(error);
  if (final) return { kind: 'park', error: final };
  // Its handler is busy with other messages, so this one has not been tried.
  if (error instanceof Overloaded) return { kind: 'wait', delayMs: SECOND };
  const message = messageOf(error);
  if (failingForMs >= retryForMs && !(error instanceof DatabaseUnavailable)) {
    return { kind: 'park', error: new NonRetryableError(message, { cause: error }) };
  }
  const asked = error instanceof TryLater ? error.afterMs : undefined;
  return {
    kind: 'wait',
    delayMs: asked ?? backoffMs(failures + 1, MAX_BACKOFF_MS),
    error: message,
  };
}

/** Makes one attempt at a message, whether it is new or has waited, and says what comes next. */
@Injectable()
export class Attempts {
  constructor(
    private readonly receiver: Receiver,
    private readonly config: InboxSettings,
  ) {}

  /** @returns the next step at once, for a message that cannot be read or that no handler wants. */
  read(message: Message): ReceivedEvent | NextStep {
    try {
      return this.receiver.read(message) ?? { kind: 'done' };
    } catch (cause) {
      const operationId = operationIdOf(message) ?? undefined;
      this.report(cause, { operationId, occurrence: message.occurrence, willRetry: false });
      const error = asNonRetryable(cause) ?? new NonRetryableError(messageOf(cause), { cause });
      return { kind: 'park', error };
    }
  }

  async attempt(
    event: ReceivedEvent,
    history: History,
    options: ApplyOptions = {},
  ): Promise<NextStep> {
    const delayMs = this.delayOf(event);
    if (delayMs > 0) return { kind: 'wait', delayMs };
    const failures = await this.receiver.apply(event, options);
    const steps = failures.map((failure) => this.judge(event, failure, history));
    // While one handler is retried, another one's refusal comes again, and is parked at the end.
    return steps.find(({ kind }) => kind === 'wait') ?? steps[0] ?? { kind: 'done' };
  }

  /** A shortcut for a busy key. If it returns false, each event still needs its attempt. */
  async applyInOne(events: ReceivedEvent[]): Promise<boolean> {
    return events.every((event) => this.delayOf(event) <= 0) && this.receiver.applyInOne(events);
  }

  /** How long it must wait before its first attempt. */
  private delayOf({ notBefore, operation }: ReceivedEvent): number {
    // An operation that is handled before its time would stretch a provider key's window.
    const earliest = operation.time.getTime() - this.config.CLOCK_SKEW_MS;
    return Math.max(earliest, notBefore?.getTime() ?? 0) - Date.now();
  }

  private judge(
    { type, operation, message }: ReceivedEvent,
    failure: Failure,
    history: History,
  ): NextStep {
    const { scope, retryForMs = this.config.INBOX_RETRY_FOR_MS } = failure.subscription;
    const step = stepAfter(failure.error, history, retryForMs);
    if (failure.error instanceof DatabaseUnavailable || failure.error instanceof Overloaded)
      return step;
    const about = { type, scope, operationId: operation.id };
    if (step.kind === 'wait' && history.failures === 0) {
      Logger.warn('Will retry', { ...about, cause: step.error }, 'Inbox');
    }
    this.report(failure.error, {
      ...about,
      occurrence: message.occurrence,
      willRetry: step.kind === 'wait',
    });
    return step;
  }

  private report(error: unknown, context: ErrorContext): void {
    Promise.try(() => this.config.onError?.(error, context)).catch((cause: unknown) =>
      Logger.error(`onError has failed: ${messageOf(cause)}`, 'Inbox'),
    );
  }
}
