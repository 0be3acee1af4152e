import { HOUR, positive, SECOND, settings } from '@app/service';

export class OrderSettings extends settings({
  /** An order or a cancellation that billing has not answered by then is published again. */
  REMINDER_AFTER_MS: positive(30 * SECOND),
  /** For how long a charge may wait for the customer. */
  PAYMENT_ACTION_TIMEOUT_MS: positive(HOUR),
}) {}
