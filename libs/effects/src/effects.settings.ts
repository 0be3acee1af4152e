import { clockSkew, positive, SECOND, settings } from '@app/service';

export class EffectSettings extends settings({
  PROVIDER_TIMEOUT_MS: positive(5 * SECOND),
  /** Attempts that one replica runs at a time. */
  PROVIDER_CONCURRENCY: positive(256),
  CLOCK_SKEW_MS: clockSkew,
}) {}
