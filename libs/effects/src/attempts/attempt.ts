import { messageOf } from '@app/service';
import { knows, type Effect } from '../effect.entity.js';
import { ProviderUnavailable, type Adapter, type Answer, type Receipt } from '../provider.js';
import { Calls, type Lease } from './calls.js';
import type { Terms } from './key-window.js';
import { adopt, choose, review, type AttemptResult } from './result.js';

export interface AttemptContext {
  terms(age?: 'fresh'): Promise<Terms>;
  lease: Lease;
  /** The database may have forgotten what happened before this time. */
  inReachSince: Date;
  traceparent?: string | undefined;
}

/** @param isOpen Nothing bars the key, so a request that is in flight may still land. */
type Spent = Extract<Answer, { kind: 'spent' }> & { isOpen?: boolean };

/** One turn of talking to the provider. It holds no transaction, lock or partition. */
export class Attempt {
  readonly calls: Calls;
  private readonly startedAt = Date.now();
  private terms!: Terms;

  constructor(
    private readonly effect: Effect,
    private readonly provider: Adapter,
    private readonly context: AttemptContext,
  ) {
    this.calls = new Calls(effect, provider, context.lease, context.traceparent);
  }

  async run(): Promise<AttemptResult> {
    const { onlyNews, news, keySpent, accepted } = this.effect;
    try {
      this.terms = await this.context.terms();
      if (onlyNews) return await this.hear(news[0]!.objectId);
      if (keySpent) return (await this.search()) ?? (await this.confirmAbsent());
      return (accepted && (await this.follow(accepted.id))) ?? (await this.pursueGoal());
    } catch (error) {
      const detail = messageOf(error);
      return error instanceof ProviderUnavailable
        ? { kind: 'unavailable', detail, retryAfterMs: error.retryAfterMs }
        : { kind: 'unknown', detail };
    }
  }

  private pursueGoal(): Promise<AttemptResult> {
    switch (this.effect.goal) {
      case 'perform':
        return this.terms.hasKeys ? this.perform() : this.performWithoutKey();
      case 'check':
      case 'withdraw':
        return this.check();
      case 'renew':
        return this.closeKey();
      case 'abort':
        return this.closeAllKeys();
    }
  }

  private async perform(): Promise<AttemptResult> {
    const { status, version } = this.effect;
    const mayBeRepeat = status !== 'pending' || version > 1 || this.mayBeForgotten();
    if (mayBeRepeat || !this.inWindow()) {
      const stored = await this.calls.lookup();
      const found = await (stored ? this.judge(stored) : this.search());
      if (found) return found;
    }
    await this.context.lease.keep();
    // An earlier request may still land. Sending is safe only while the provider knows the key.
    if (!this.inWindow()) {
      return review('Nothing was found, and the provider may have forgotten the key');
    }
    return this.judge(await this.calls.send());
  }

  /** A repeat would be done again, so the request is sent at most once. */
  private async performWithoutKey(): Promise<AttemptResult> {
    const { sent, undoes } = this.effect;
    const { inFlightMs, lookupLagMs } = this.terms;
    if (sent || undoes || this.mayBeForgotten()) {
      const found = await this.search();
      if (found) return found;
    }
    if (sent) return this.judge({ kind: 'spent', detail: 'It may have been sent', isOpen: true });
    const shownBy = this.context.inReachSince.getTime() + inFlightMs + lookupLagMs;
    const mustWait = this.provider.search && this.mayBeForgotten() && this.startedAt <= shownBy;
    return mustWait ? { kind: 'running' } : this.judge(await this.calls.sendOnce());
  }

  private async check(): Promise<AttemptResult> {
    const found = await this.search();
    if (found) return found;
    const stored = await this.calls.lookup();
    return stored ? this.judge(stored) : review('Nothing was found');
  }

  /** Asks after what was accepted. If that has failed, a cancellation still needs its proof. */
  private async follow(id: string): Promise<AttemptResult | undefined> {
    const answer = (await this.calls.retrieve(id)) ?? (await this.calls.lookup());
    if (answer?.kind === 'declined' && this.effect.goal === 'abort') return undefined;
    if (answer) return this.judge(answer);
    return (await this.search()) ?? review(`The provider no longer shows ${id}`);
  }

  /** Reads the object that an event named. It may be a late success, or a success that has failed. */
  private async hear(id: string): Promise<AttemptResult> {
    const { receipt } = this.effect;
    const answer = await this.calls.retrieve(id);
    if (answer?.kind === 'running') return answer;
    if (answer?.kind === 'declined' && id === receipt?.id) return answer;
    if (answer?.kind !== 'succeeded' || knows(this.effect, id)) return { kind: 'unchanged' };
    if (receipt) return answer;
    return (await this.search(answer.receipt)) ?? { kind: 'unchanged' };
  }

  /** A decline ends the effect, unless the operator who approved a new key had seen it. */
  private async closeKey(): Promise<AttemptResult> {
    const { attempts, generation } = this.effect;
    const answer = await this.close(generation);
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
    let answer = asSpent(await this.close(generation));
    while (answer.kind === 'spent') {
      const stored = await this.calls.lookup(++generation);
      const next = asSpent(stored ?? (await this.close(generation)));
      answer = next.kind === 'spent' ? { ...next, unused: next.unused && answer.unused } : next;
      if (!stored) break;
    }
    return this.judge(answer);
  }

  /** Where the provider cannot bar a key, time must do it. */
  private async close(generation: number): Promise<Answer | Spent> {
    const answer = await this.calls.close(generation);
    if (answer) return answer;
    const unused = !this.terms.hasKeys && !this.effect.sent && !this.mayBeForgotten();
    return { kind: 'spent', detail: 'A request may still be in flight', isOpen: true, unused };
  }

  /** The search was empty. That is proof only if it came late enough, or the key was unused. */
  private async confirmAbsent(unused = false): Promise<AttemptResult> {
    await this.context.lease.keep();
    const { lookupLagMs, marginMs } = await this.context.terms('fresh');
    if (!unused && lookupLagMs > this.effect.lagMs) {
      return { kind: 'spent', detail: "The provider's lookup lag has grown", lagMs: lookupLagMs };
    }
    // Once keys expire, the provider cannot show which of them a restore has forgotten.
    if (!this.inWindow() && this.startedAt < this.context.inReachSince.getTime() + marginMs) {
      const detail = 'A request from before a restore may still be in flight';
      return { kind: 'spent', detail, lagMs: marginMs };
    }
    // With no search, an operator's approval stands in for the proof.
    const isProof = this.provider.search ?? (unused && this.inWindow());
    if (isProof || this.effect.goal === 'renew') return { kind: 'confirmedAbsent' };
    return review('The provider cannot show whether it was done');
  }

  /** @param seen A receipt that the search may not show yet. */
  private async search(...seen: Receipt[]): Promise<AttemptResult | undefined> {
    const found = choose(this.effect, [...(await this.calls.search()), ...seen]);
    const present = found?.kind === 'accepted' && (await this.calls.retrieve(found.id));
    return present ? this.judge(present) : found;
  }

  private async judge(answer: Answer | Spent): Promise<AttemptResult> {
    if (answer.kind === 'rejected') return review(answer.detail);
    if (answer.kind === 'spent') return this.judgeSpent(answer);
    if (answer.kind !== 'succeeded') return answer;
    const { receipt } = answer;
    if (knows(this.effect, receipt.id) || receipt.unrelated) {
      return this.judgeSpent({ kind: 'spent', detail: `The key holds ${receipt.id}` });
    }
    // After a restore, it may be the surplus of a receipt that the database has forgotten.
    return (receipt.undone && (await this.search(receipt))) || adopt(receipt);
  }

  private async judgeSpent({ detail, unused, isOpen }: Spent): Promise<AttemptResult> {
    if (unused) return (await this.search()) ?? this.confirmAbsent(true);
    const { lookupLagMs, inFlightMs } = this.terms;
    return { kind: 'spent', detail, lagMs: lookupLagMs + (isOpen ? inFlightMs : 0) };
  }

  private inWindow(): boolean {
    return Date.now() < this.effect.authorisedAt.getTime() + this.terms.windowMs;
  }

  private mayBeForgotten(): boolean {
    return this.effect.authorisedAt <= this.context.inReachSince;
  }
}

/** A key that holds a refusal can do nothing more. */
function asSpent(answer: Answer | Spent): Answer | Spent {
  if (answer.kind !== 'declined' && answer.kind !== 'rejected') return answer;
  return { kind: 'spent', detail: answer.detail, unused: answer.kind === 'declined' };
}
