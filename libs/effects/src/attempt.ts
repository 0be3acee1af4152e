import { crashPoint, messageOf } from '@app/service';
import { keyOf, type Effect } from './effect.entity.js';
import type { Terms } from './key-window.js';
import { ProviderUnavailable, type Answer, type Call, type Provider } from './provider.js';

/** The provider's answer, or what the attempt concluded without one. */
export type AttemptResult =
  | Extract<Answer, { kind: 'succeeded' | 'declined' | 'running' }>
  /** After `lagMs`, a search will show all that the key did. */
  | { kind: 'spent'; detail: string; lagMs: number }
  /** The key is spent, the lag has passed, and the search is empty. */
  | { kind: 'confirmedAbsent' }
  | { kind: 'review' | 'unknown'; detail: string }
  | { kind: 'unavailable'; detail: string; retryAfterMs: number };

export interface AttemptContext {
  terms(age?: 'fresh'): Promise<Terms>;
  /** Makes the lease last for one more call. It throws if the lease is lost. */
  keepLease(): Promise<void>;
  /** The database may have forgotten what happened before this time. */
  inReachSince: Date;
  traceparent?: string | undefined;
}

/** One turn of talking to the provider. It holds no transaction, lock or partition. */
export class Attempt {
  readonly calls: string[] = [];
  private readonly startedAt = Date.now();
  private terms!: Terms;

  constructor(
    private readonly effect: Effect,
    private readonly provider: Provider,
    private readonly context: AttemptContext,
  ) {}

  async run(): Promise<AttemptResult> {
    try {
      this.terms = await this.context.terms();
      if (this.effect.keySpent) return (await this.search()) ?? (await this.confirmAbsent());
      switch (this.effect.goal) {
        case 'perform':
          return await this.perform();
        case 'check':
          return await this.check();
        case 'renew':
          return await this.closeKey();
        case 'abort':
          return await this.closeAllKeys();
      }
    } catch (error) {
      const detail = messageOf(error);
      return error instanceof ProviderUnavailable
        ? { kind: 'unavailable', detail, retryAfterMs: error.retryAfterMs }
        : { kind: 'unknown', detail };
    }
  }

  private async perform(): Promise<AttemptResult> {
    const { request, status, version, authorisedAt } = this.effect;
    const mayBeRepeat =
      status !== 'pending' || version > 1 || authorisedAt <= this.context.inReachSince;
    if (mayBeRepeat || !this.inWindow()) {
      const stored = await this.lookup();
      const found = stored ? this.judge(stored) : await this.search();
      if (found) return found;
    }
    await this.context.keepLease();
    // An earlier request may still land. Sending is safe only while the provider knows the key.
    if (!this.inWindow()) {
      return review('Nothing was found, and the provider may have forgotten the key');
    }
    crashPoint('before-provider-call', () => request);
    this.calls.push('send');
    const answer = await this.provider.send(this.callFor()).finally(() => {
      crashPoint('after-provider-call', () => request);
    });
    return this.judge(answer);
  }

  private async check(): Promise<AttemptResult> {
    const found = await this.search();
    if (found) return found;
    const stored = await this.lookup();
    return stored ? this.judge(stored) : review('Nothing was found');
  }

  /** A decline ends the effect, unless the operator who approved a new key had seen it. */
  private async closeKey(): Promise<AttemptResult> {
    const { attempts, generation } = this.effect;
    const answer = await this.close();
    const isKnownDecline = attempts.some(
      (attempt) => attempt.outcome === 'declined' && attempt.generation === generation,
    );
    return this.judge(answer.kind === 'declined' && !isKnownDecline ? answer : asSpent(answer));
  }

  /**
   * A restore can forget that later keys were approved, while a request under one is in flight.
   * Each key is used only after the one before it, so this goes on until it has closed a key
   * that the provider did not know.
   */
  private async closeAllKeys(): Promise<AttemptResult> {
    let { generation } = this.effect;
    let answer = asSpent(await this.close());
    while (answer.kind === 'spent') {
      const stored = await this.lookup(++generation);
      answer = asSpent(stored ?? (await this.close(generation)));
      if (!stored) break;
    }
    return this.judge(answer);
  }

  /** The search was empty. That is proof only if it came late enough. */
  private async confirmAbsent(): Promise<AttemptResult> {
    await this.context.keepLease();
    const { lookupLagMs, marginMs } = await this.context.terms('fresh');
    if (lookupLagMs > this.effect.lagMs) {
      return { kind: 'spent', detail: "The provider's lookup lag has grown", lagMs: lookupLagMs };
    }
    // Once keys expire, the provider cannot show which of them a restore has forgotten.
    if (!this.inWindow() && this.startedAt < this.context.inReachSince.getTime() + marginMs) {
      const detail = 'A request from before a restore may still be in flight';
      return { kind: 'spent', detail, lagMs: marginMs };
    }
    return { kind: 'confirmedAbsent' };
  }

  private async search(): Promise<AttemptResult | undefined> {
    const all = await this.provider.search(await this.begin('search'));
    const found = all.filter(({ unrelated }) => !unrelated);
    const chosen = found.find(({ id }) => id === this.effect.chosenReceiptId);
    if (!chosen && found.length > 1) {
      const ids = found.map(({ id }) => id).join(', ');
      return review(`The provider has ${found.length} for this reference: ${ids}`);
    }
    const receipt = chosen ?? found[0];
    return receipt && this.judge({ kind: 'succeeded', receipt });
  }

  private async lookup(generation?: number): Promise<Answer | undefined> {
    return this.provider.lookup(await this.begin('lookup', generation));
  }

  private async close(generation?: number): Promise<Answer> {
    return this.provider.close(await this.begin('close', generation));
  }

  private async begin(name: string, generation?: number): Promise<Call> {
    await this.context.keepLease();
    this.calls.push(name);
    return this.callFor(generation);
  }

  private callFor(generation = this.effect.generation): Call {
    const { id, request } = this.effect;
    return { key: keyOf({ id, generation }), request, traceparent: this.context.traceparent };
  }

  private inWindow(): boolean {
    return Date.now() < this.effect.authorisedAt.getTime() + this.terms.windowMs;
  }

  private judge(answer: Answer): AttemptResult {
    if (answer.kind === 'rejected') return review(answer.detail);
    if (answer.kind === 'spent') return { ...answer, lagMs: this.terms.lookupLagMs };
    if (answer.kind === 'succeeded' && !answer.receipt.matches) {
      return review(`${answer.receipt.id} is not what was asked for`);
    }
    return answer;
  }
}

function review(detail: string): AttemptResult {
  return { kind: 'review', detail };
}

/** A key that holds a refusal can do nothing more. */
function asSpent(answer: Answer): Answer {
  const isRefusal = answer.kind === 'declined' || answer.kind === 'rejected';
  return isRefusal ? { kind: 'spent', detail: answer.detail } : answer;
}
