import { positive, SECOND, settings } from '@app/service';

export class OrderSettings extends settings({
  /** An order or a cancellation that billing has not answered by then is published again. */
  REMINDER_AFTER_MS: positive(30 * SECOND),
}) {}
