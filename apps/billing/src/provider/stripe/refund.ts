import type { Answer, Call, Receipt } from '@app/effects';
import type Stripe from 'stripe';
import type { Transfer } from '../../payments/transfer.js';
import { matches } from './amounts.js';
import { failureOf, reasonOf, unknownOutcome } from './errors.js';
import { timeOf, type Session } from './session.js';

/**
 * A refund stores its key, and an intent's refunds are listed without lag: that is the lookup.
 * The key cannot be barred, and need not be, since Stripe refunds no more than it has charged.
 */
export class Refund {
  private readonly refunds: Stripe['refunds'];

  constructor(
    private readonly session: Session,
    private readonly call: Call<Transfer>,
    private readonly intentId: string,
  ) {
    this.refunds = session.stripe.refunds;
  }

  async send(): Promise<Answer> {
    const { key, reference, request } = this.call;
    const metadata = { order_id: request.orderId, effect_reference: reference, effect_key: key };
    try {
      const params = { payment_intent: this.intentId, metadata };
      const refund = await this.refunds.create(params, this.session.options(key));
      // A replay has the body of the first reply, and the refund may have failed since.
      const isReplay = refund.lastResponse.headers['idempotent-replayed'] === 'true';
      return isReplay ? await this.retrieve(refund.id).catch(unknownOutcome) : this.judge(refund);
    } catch (error) {
      const [failure, detail] = [failureOf(error), reasonOf(error)];
      if (failure === 'reused') return { kind: 'rejected', detail };
      if (failure !== 'refused' && failure !== 'stored') throw error;
      const all = await this.list().catch(unknownOutcome);
      // If the charge has another refund, that is no failure: the search that follows finds it.
      const isDeclined = failure === 'refused' && all.every(hasFailed);
      return (
        this.own(all) ??
        (isDeclined ? { kind: 'declined', detail } : { kind: 'spent', detail, unused: true })
      );
    }
  }

  async lookup(): Promise<Answer | undefined> {
    return this.own(await this.list());
  }

  async close(): Promise<Answer> {
    const unused = { kind: 'spent', detail: 'The key has made no refund', unused: true } as const;
    return (await this.lookup()) ?? unused;
  }

  async retrieve(id: string): Promise<Answer> {
    return this.judge(await this.refunds.retrieve(id, {}, this.session.options()));
  }

  /** A refund is left to finish. */
  cancel(id: string): Promise<Answer> {
    return this.retrieve(id);
  }

  async search(): Promise<Receipt[]> {
    return (await this.list())
      .filter((refund) => !hasFailed(refund))
      .map((refund) => this.receipt(refund));
  }

  private async list(): Promise<Stripe.Refund[]> {
    try {
      return await this.session.all<Stripe.Refund>((last) =>
        this.refunds.list(
          { payment_intent: this.intentId, limit: 100, starting_after: last?.data.at(-1)?.id },
          this.session.options(),
        ),
      );
    } catch (error) {
      // Another provider or account made the charge. `send` is then declined, with the reason.
      if (failureOf(error) === 'refused') return [];
      throw error;
    }
  }

  private own(refunds: Stripe.Refund[]): Answer | undefined {
    const refund = refunds.find(({ metadata }) => metadata?.effect_key === this.call.key);
    return refund && this.judge(refund);
  }

  private judge(refund: Stripe.Refund): Answer {
    if (refund.status === 'succeeded') return { kind: 'succeeded', receipt: this.receipt(refund) };
    return hasFailed(refund)
      ? { kind: 'declined', detail: `The refund failed: ${refund.failure_reason ?? refund.status}` }
      : { kind: 'accepted', id: refund.id };
  }

  private receipt(refund: Stripe.Refund): Receipt {
    return {
      id: refund.id,
      createdAt: timeOf(refund),
      matches: matches(refund, this.call.request),
      reference: refund.metadata?.effect_reference,
      unrelated: refund.payment_intent !== this.intentId || undefined,
      pending: refund.status !== 'succeeded' || undefined,
    };
  }
}

function hasFailed({ status }: Stripe.Refund): boolean {
  return status === 'failed' || status === 'canceled';
}
