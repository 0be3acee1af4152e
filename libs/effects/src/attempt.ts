import { crashPoint, messageOf } from '@app/service';
import { keyOf, type Effect } from './effect.js';
import {
  ProviderUnavailable,
  type Answer,
  type Call,
  type Provider,
  type Receipt,
} from './provider.js';
import type { Terms } from './window.js';

/** What one attempt found out. */
export type Verdict =
  | { kind: 'succeeded'; receipt: Receipt }
  | { kind: 'declined' | 'review' | 'running'; detail: string }
  /** The key can do nothing more. After the lag, a search will show all that it did. */
  | { kind: 'sealed'; detail: string; lagMs: number }
  /** Proof: the key was sealed, the lag has passed, and the search is empty. */
  | { kind: 'undone' }
  | { kind: 'unknown'; detail: string }
  | { kind: 'unavailable'; detail: string; retryAfterMs: number };

export interface Circumstances {
  terms(age?: 'fresh'): Promise<Terms>;
  traceparent?: string | undefined;
  /** Of an operation before this time, the database may have forgotten an attempt. */
  remembersSince: Date;
}

/** One turn of talking to the provider. It holds no transaction, lock or partition. */
export class Attempt {
  readonly calls: string[] = [];
  private readonly call: Call;
  private terms!: Terms;

  constructor(
    readonly effect: Effect,
    private readonly provider: Provider,
    private readonly given: Circumstances,
  ) {
    this.call = { key: keyOf(effect), request: effect.request, traceparent: given.traceparent };
  }

  async run(): Promise<Verdict> {
    try {
      this.terms = await this.given.terms();
      if (this.effect.sealed) return (await this.search()) ?? (await this.conclude());
      return await (this.effect.goal === 'perform' ? this.perform() : this.close());
    } catch (error) {
      const detail = messageOf(error);
      return error instanceof ProviderUnavailable
        ? { kind: 'unavailable', detail, retryAfterMs: error.retryAfterMs }
        : { kind: 'unknown', detail };
    }
  }

  private async perform(): Promise<Verdict> {
    const { request, status, version, authorisedAt } = this.effect;
    const surelyFirst =
      status === 'pending' && version === 1 && authorisedAt > this.given.remembersSince;
    if (!surelyFirst || !this.inWindow()) {
      this.calls.push('lookup');
      const stored = await this.provider.lookup(this.call);
      const verdict = stored ? this.judge(stored) : await this.search();
      if (verdict) return verdict;
    }
    // Finding nothing proves nothing: a request may yet land. Only the same key makes it safe.
    if (!this.inWindow()) {
      return {
        kind: 'review',
        detail: 'Nothing was found, and the provider may have forgotten the key',
      };
    }
    crashPoint('before-provider-call', () => request);
    this.calls.push('send');
    const answer = await this.provider.send(this.call).finally(() => {
      crashPoint('after-provider-call', () => request);
    });
    return this.judge(answer);
  }

  private async close(): Promise<Verdict> {
    this.calls.push('close');
    const answer = await this.provider.close(this.call);
    const didNothing =
      answer.kind === 'rejected' || (answer.kind === 'declined' && this.effect.goal === 'renew');
    return this.judge(didNothing ? { kind: 'spent', detail: answer.detail } : answer);
  }

  private async search(): Promise<Verdict | undefined> {
    this.calls.push('search');
    const [receipt, ...others] = await this.provider.search(this.call);
    if (others.length > 0)
      return { kind: 'review', detail: `The provider has ${others.length + 1} for this reference` };
    return receipt && this.judge({ kind: 'succeeded', receipt });
  }

  /** An empty search is proof only if the provider's lag is still no more than was waited. */
  private async conclude(): Promise<Verdict> {
    const { lookupLagMs: lagMs } = await this.given.terms('fresh');
    if (lagMs <= this.effect.lagMs) return { kind: 'undone' };
    return { kind: 'sealed', detail: "The provider's lookup lag has grown", lagMs };
  }

  private inWindow(): boolean {
    return Date.now() < this.effect.authorisedAt.getTime() + this.terms.windowMs;
  }

  private judge(answer: Answer): Verdict {
    switch (answer.kind) {
      case 'succeeded':
        return answer.receipt.matches
          ? answer
          : { kind: 'review', detail: `${answer.receipt.id} is not what was asked for` };
      case 'declined':
        return answer;
      case 'rejected':
        return { kind: 'review', detail: answer.detail };
      case 'spent':
        return { kind: 'sealed', detail: answer.detail, lagMs: this.terms.lookupLagMs };
      case 'running':
        return { kind: 'running', detail: 'A request under this key is still running' };
    }
  }
}
