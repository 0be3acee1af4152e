import { httpUrlWithLogin, positive, SECOND, settings } from '@app/service';
import { z } from 'zod';

export class OutboxSettings extends settings({
  /** Without it, the service knows of the connector only through its replication slot. */
  CONNECT_URL: httpUrlWithLogin.optional(),
  /** Without it, someone else registers the connector and restarts it. */
  CONNECTOR_FILE: z.string().optional(),
  /** A healthy slot advances each time that Connect flushes its offsets: every 60 s by default. */
  CONNECTOR_STALL_MS: positive(150 * SECOND),
  OUTBOX_RETENTION_DAYS: positive(7),
  /** The age of the oldest backup that anyone may restore. */
  BACKUP_MAX_AGE_DAYS: positive(3),
}) {}
