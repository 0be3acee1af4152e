import { clockSkew, positive, SECOND, settings } from '@app/service';

export class EffectSettings extends settings({
  PROVIDER_TIMEOUT_MS: positive(5 * SECOND),
  /** Attempts that one replica runs at a time, at each provider. */
  PROVIDER_CONCURRENCY: positive(512),
  /** How often a provider's list of events is read, for what a lost webhook would have said. */
  PROVIDER_SWEEP_MS: positive(15 * SECOND),
  CLOCK_SKEW_MS: clockSkew,
}) {}
