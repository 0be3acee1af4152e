import type { Answer, Call, Receipt } from '@app/effects';
import type Stripe from 'stripe';
import type { Transfer } from '../../payments/transfer.js';
import { matches, toStripe } from './amounts.js';
import { failureOf, reasonOf, unknownOutcome } from './errors.js';
import { timeOf, type Session } from './session.js';

type Intent = Stripe.PaymentIntent;

const WITH_CHARGE = { expand: ['latest_charge'] };
/** Stripe's IDs for customers. It would refuse any other `customerId`. */
const STRIPE_CUSTOMER = /^cus_[A-Za-z0-9]{14,}$/;
/** How many stored errors the creation of one intent may meet. */
const CREATE_KEYS = 3;
/** Marks an intent that was cancelled because it had failed. Cancelling clears its error. */
const FAILED = 'abandoned';
const UNUSED = { kind: 'spent', detail: 'The PaymentIntent is cancelled', unused: true } as const;

/**
 * Each key has one PaymentIntent, which is created unconfirmed and so moves no money. An intent
 * succeeds at most once: reading it is the lookup, and cancelling it closes the key.
 */
export class Charge {
  private readonly intents: Stripe['paymentIntents'];

  constructor(
    private readonly session: Session,
    private readonly call: Call<Transfer>,
  ) {
    this.intents = session.stripe.paymentIntents;
  }

  async send(): Promise<Answer> {
    const id = await this.intentId();
    if (typeof id !== 'string') return id;
    try {
      const options = this.session.options(`${this.call.key}:confirm`);
      const params = { ...WITH_CHARGE, use_stripe_sdk: true };
      const intent = await this.intents.confirm(id, params, options);
      // A replay has the body of the first reply, which may be out of date.
      const isReplay = intent.lastResponse.headers['idempotent-replayed'] === 'true';
      return await (isReplay ? this.stopUnconfirmed(id) : this.judge(intent)).catch(unknownOutcome);
    } catch (error) {
      const failure = failureOf(error);
      if (failure !== 'refused' && failure !== 'stored') throw error;
      const reason = failure === 'refused' ? reasonOf(error) : undefined;
      return this.stopUnconfirmed(id, reason).catch(unknownOutcome);
    }
  }

  async lookup(): Promise<Answer | undefined> {
    const id = await this.intentId();
    // After a key has expired, Stripe can refuse a card that the first intent has used up.
    if (typeof id !== 'string') return id.kind === 'rejected' ? id : undefined;
    const intent = await this.read(id);
    return intent.status === 'requires_confirmation' ? undefined : this.judge(intent);
  }

  async close(): Promise<Answer> {
    const id = await this.intentId();
    if (typeof id === 'string') return this.stopUnconfirmed(id);
    return id.kind === 'declined' ? { ...UNUSED, detail: id.detail } : id;
  }

  async retrieve(id: string): Promise<Answer> {
    return asFinal(await this.judge(await this.read(id)));
  }

  async cancel(id: string): Promise<Answer> {
    return asFinal(await this.judge(await this.stop(id)));
  }

  async search(): Promise<Receipt[]> {
    const { orderId } = this.call.request;
    const query = `metadata['order_id']:'${orderId.replace(/['"\\]/g, '\\$&')}'`;
    const found = await this.session.all<Intent>((last) =>
      this.intents.search(
        { query, limit: 100, page: last?.next_page ?? undefined },
        this.session.options(),
      ),
    );
    const receipts: Receipt[] = [];
    // The index ignores letter case, and its statuses lag.
    for (const { id } of found.filter(({ metadata }) => metadata.order_id === orderId)) {
      const intent = await this.read(id);
      // Judging would cancel it, and one that billing did not make may yet be paid.
      if (intent.status === 'requires_payment_method' && !intent.metadata.effect_reference)
        continue;
      const answer = await this.judge(intent);
      if (answer.kind === 'succeeded') receipts.push(answer.receipt);
      if (answer.kind === 'accepted') receipts.push({ ...this.receipt(intent), pending: true });
    }
    return receipts;
  }

  /**
   * The ID of the key's intent, or why there is none. If a restore has lost the ID, Stripe replays
   * the creation and so gives it again. A stored error never changes, so every worker steps over
   * the same keys and arrives at the same intent.
   */
  private async intentId(): Promise<string | Answer> {
    const { key, reference, request, state } = this.call;
    if (state) return (state as { intentId: string }).intentId;
    const money = toStripe(request);
    if ('refusal' in money) return { kind: 'declined', detail: money.refusal };
    const params: Stripe.PaymentIntentCreateParams = {
      ...money,
      payment_method: request.paymentMethod,
      customer: STRIPE_CUSTOMER.test(request.customerId) ? request.customerId : undefined,
      automatic_payment_methods: { enabled: true, allow_redirects: 'never' },
      metadata: { order_id: request.orderId, effect_reference: reference },
    };
    for (let number = 1; number <= CREATE_KEYS; number++) {
      try {
        const options = this.session.options(`${key}:create:${number}`);
        const { id } = await this.intents.create(params, options);
        await this.call.save({ intentId: id });
        return id;
      } catch (error) {
        const failure = failureOf(error);
        if (failure === 'refused') return { kind: 'declined', detail: reasonOf(error) };
        if (failure === 'reused') return { kind: 'rejected', detail: reasonOf(error) };
        if (failure !== 'stored') throw error;
      }
    }
    return { ...UNUSED, detail: 'Stripe failed to create a PaymentIntent' };
  }

  /** Cancels an intent that has not been confirmed. With a reason, that counts as a decline. */
  private async stopUnconfirmed(id: string, reason?: string): Promise<Answer> {
    const intent = await this.read(id);
    if (intent.status !== 'requires_confirmation') return this.judge(intent);
    return this.judge(await this.stop(id, reason ? FAILED : undefined), reason);
  }

  /** Returns the intent as it is afterwards, which is not cancelled if it is too late for that. */
  private async stop(id: string, cancellation_reason?: typeof FAILED): Promise<Intent> {
    try {
      const params = { ...WITH_CHARGE, cancellation_reason };
      return await this.intents.cancel(id, params, this.session.options());
    } catch (error) {
      if (failureOf(error) !== 'refused') throw error;
      const intent = await this.read(id);
      if (intent.status === 'requires_payment_method') throw error;
      return intent;
    }
  }

  private read(id: string): Promise<Intent> {
    return this.intents.retrieve(id, WITH_CHARGE, this.session.options());
  }

  private async judge(intent: Intent, reason?: string): Promise<Answer> {
    const { id, status } = intent;
    switch (status) {
      case 'succeeded':
        return { kind: 'succeeded', receipt: this.receipt(intent) };
      case 'processing':
        return { kind: 'accepted', id };
      case 'requires_action': {
        const nextAction = { type: intent.next_action?.type, clientSecret: intent.client_secret };
        return { kind: 'accepted', id, data: { nextAction } };
      }
      case 'requires_confirmation':
        return { kind: 'running' };
      case 'requires_payment_method':
        // It has failed. Until it is cancelled, its client secret could still be used to pay it.
        return this.judge(await this.stop(id, FAILED), intent.last_payment_error?.message);
      case 'canceled': {
        if (intent.cancellation_reason !== FAILED) return UNUSED;
        const detail = reason ?? chargeOf(intent)?.failure_message ?? 'The payment failed';
        return { kind: 'declined', detail: reasonOf(detail) };
      }
      default:
        return { kind: 'rejected', detail: `${id} has the status ${status}, which is not covered` };
    }
  }

  private receipt(intent: Intent): Receipt {
    const charge = chargeOf(intent);
    return {
      id: intent.id,
      createdAt: timeOf(charge ?? intent),
      matches: matches(intent, this.call.request),
      reference: intent.metadata.effect_reference,
      undone: charge?.refunded,
    };
  }
}

function chargeOf({ latest_charge }: Intent): Stripe.Charge | null {
  return latest_charge as Stripe.Charge | null;
}

/** Asked about by its ID, a cancelled intent is a payment that will not be made. */
function asFinal(answer: Answer): Answer {
  return answer.kind === 'spent' ? { kind: 'declined', detail: answer.detail } : answer;
}
