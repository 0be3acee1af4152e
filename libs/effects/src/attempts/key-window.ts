import { duration, finding, MINUTE, SECOND, type Finding } from '@app/service';
import DataLoader from 'dataloader';
import type { EffectSettings } from '../effects.settings.js';
import type { Contract, Provider } from '../provider.js';

export interface Terms {
  hasKeys: boolean;
  /** For how long after an operation its key may be sent. Later, the provider may forget it. */
  windowMs: number;
  /** How long a request may take to land and to show in a search. */
  marginMs: number;
  lookupLagMs: number;
  inFlightMs: number;
}

/** Works out, from a provider's live contract, for how long a key may be sent. */
export class KeyWindow {
  private cached: { until: number; contract: Promise<Contract> } | undefined;
  /** Attempts that ask in the same turn of the event loop share one call. */
  private readonly fresh = new DataLoader(
    (askers: readonly 'fresh'[]) =>
      this.provider.contract().then((contract) => askers.map(() => contract)),
    { cache: false, batchScheduleFn: setImmediate },
  );

  constructor(
    private readonly provider: Provider,
    private readonly config: EffectSettings,
  ) {}

  /** The terms may be a second old, unless they are asked for fresh. */
  async terms(age?: 'fresh'): Promise<Terms> {
    const contract = await (age ? this.fresh.load(age) : this.contract());
    const { keyRetentionMs = Infinity, inFlightMs = 5 * MINUTE } = contract;
    const lookupLagMs = Math.ceil(contract.lookupLagMs);
    const marginMs = this.config.PROVIDER_TIMEOUT_MS + lookupLagMs + this.config.CLOCK_SKEW_MS;
    return {
      hasKeys: contract.keyRetentionMs !== undefined,
      windowMs: keyRetentionMs - marginMs,
      marginMs,
      lookupLagMs,
      inFlightMs: Math.ceil(inFlightMs),
    };
  }

  async inspect(name: string): Promise<Finding[]> {
    const { hasKeys, windowMs, marginMs } = await this.terms();
    if (!hasKeys) return [];
    return [
      finding(windowMs > 0, {
        name,
        expected: `more than the timeout, lookup lag and clock skew together (${duration(marginMs)})`,
        actual: duration(windowMs + marginMs),
        remedy: 'Lower PROVIDER_TIMEOUT_MS or CLOCK_SKEW_MS. Until then, all work goes to review',
      }),
    ];
  }

  private contract(): Promise<Contract> {
    if (!this.cached || this.cached.until < Date.now()) {
      const cached = { until: Infinity, contract: this.provider.contract() };
      const expire = (): number => (cached.until = Date.now() + SECOND);
      cached.contract.then(expire, expire);
      this.cached = cached;
    }
    return this.cached.contract;
  }
}
