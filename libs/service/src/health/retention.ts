import { positive, settings } from '../settings.js';
import { DAY, HOUR } from '../time.js';

export class RetentionSettings extends settings({
  INBOX_RETENTION_DAYS: positive(90),
  OUTBOX_RETENTION_DAYS: positive(7),
  /** The age of the oldest backup that anyone may restore. */
  BACKUP_MAX_AGE_DAYS: positive(3),
}) {}

export function duration(ms: number): string {
  if (ms === Infinity) return 'for ever';
  if (ms >= 2 * DAY) return `${Number((ms / DAY).toFixed(2))} days`;
  return ms >= HOUR ? `${Number((ms / HOUR).toFixed(2))} hours` : `${ms} ms`;
}
