import { Checks, duration, finding, SECOND, type Finding } from '@app/service';
import { Injectable } from '@nestjs/common';
import { EffectSettings } from './effects.settings.js';
import { Provider, type Contract } from './provider.js';

export interface Terms {
  /** For how long after an operation its key may be sent. Later, the provider may forget it. */
  windowMs: number;
  /** How long a request may take to land and to show in a search. */
  marginMs: number;
  lookupLagMs: number;
}

/** Works out, from the provider's live contract, for how long a key may be sent. */
@Injectable()
export class KeyWindow {
  private cached: { until: number; contract: Promise<Contract> } | undefined;

  constructor(
    private readonly provider: Provider,
    private readonly config: EffectSettings,
    checks: Checks,
  ) {
    checks.pipeline.set('provider', () => this.terms());
    checks.retention.set('provider', () => this.inspect());
  }

  /** The terms may be a second old, unless they are asked for fresh. */
  async terms(age?: 'fresh'): Promise<Terms> {
    const { keyRetentionMs, lookupLagMs } = await (age
      ? this.provider.contract()
      : this.contract());
    const marginMs = Math.ceil(this.marginMs(lookupLagMs));
    return {
      windowMs: keyRetentionMs - marginMs,
      marginMs,
      lookupLagMs: Math.ceil(lookupLagMs),
    };
  }

  private marginMs(lookupLagMs: number): number {
    return this.config.PROVIDER_TIMEOUT_MS + lookupLagMs + this.config.CLOCK_SKEW_MS;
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

  private async inspect(): Promise<Finding[]> {
    const { keyRetentionMs, lookupLagMs } = await this.contract();
    const margin = this.marginMs(lookupLagMs);
    return [
      finding(keyRetentionMs > margin, {
        name: 'provider keys',
        expected: `more than the timeout, lookup lag and clock skew together (${duration(margin)})`,
        actual: duration(keyRetentionMs),
        remedy: 'Lower PROVIDER_TIMEOUT_MS or CLOCK_SKEW_MS. Until then, all work goes to review',
      }),
    ];
  }
}
