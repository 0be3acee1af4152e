import { FAULTY_METHODS, type Behaviour } from './behaviour.js';
import type { Events } from './events.js';
import { missing, newId, Refusal, view } from './objects.js';
import type { Base, Charge, Intent, Refund } from './objects.js';

export type Outcome = 'succeeded' | 'failed' | 'processing' | 'requires_action';

/** What confirming each payment method leads to: the mock's names, and Stripe's test methods. */
const METHODS = new Map<unknown, Outcome>([
  ...[...FAULTY_METHODS.keys()].map((method) => [method, 'succeeded'] as const),
  ['pm_ok', 'succeeded'],
  ['pm_always_bad_gateway', 'succeeded'],
  ['pm_declined', 'failed'],
  ['pm_pending', 'processing'],
  ['pm_requires_action', 'requires_action'],
  ['pm_card_visa', 'succeeded'],
  ['pm_card_visa_chargeDeclined', 'failed'],
  ['pm_card_authenticationRequired', 'requires_action'],
  ['pm_card_pendingRefund', 'succeeded'],
  ['pm_card_refundFail', 'succeeded'],
]);
const CURRENCIES = ['usd', 'eur', 'gbp', 'chf', 'jpy', 'isk', 'mga', 'ugx', 'kwd'];
const DECLINE = { type: 'card_error', code: 'card_declined', message: 'Your card was declined.' };
const REFUND_FAILS_AFTER_MS = 300;

export interface NewIntent {
  amount: number;
  currency: string;
  payment_method?: string | undefined;
  customer?: string | undefined;
  automatic_payment_methods?: { allow_redirects: string } | undefined;
  metadata: Record<string, string>;
}

/** Stripe's rules for PaymentIntents and refunds. Nothing stops two intents for one order. */
export class Account {
  readonly intents = new Map<string, Intent>();
  readonly refunds = new Map<string, Refund>();
  /**
   * For tests: more payment methods, which succeed. One with a customer is saved, and needs that
   * customer. One without can be used once.
   */
  readonly methods = new Map<unknown, { customer?: string; used?: boolean }>();
  private readonly refundsByIntent = new Map<string, Refund[]>();
  /** Each order's intents as the search index will have them, from a time on. */
  private readonly index = new Map<string, { at: number; intent: Intent }[]>();

  constructor(
    private readonly behaviour: Behaviour,
    private readonly events: Events,
  ) {}

  intent(id: string, status?: number): Intent {
    return this.intents.get(id) ?? missing('payment_intent', id, status);
  }

  create(params: NewIntent): Intent {
    const { amount, currency, payment_method = null, customer = null, metadata } = params;
    if (!CURRENCIES.includes(currency)) throw new Refusal(400, `Invalid currency: ${currency}.`);
    if (amount < 50) throw new Refusal(400, 'Amount must be at least 50 cents.');
    if (amount > 99_999_999) throw new Refusal(400, 'Amount must be no more than 999,999.99.');
    if (payment_method) this.checkMethod(payment_method, customer);
    const base = this.base('pi');
    const intent: Intent = {
      ...base,
      object: 'payment_intent',
      amount,
      currency,
      status: payment_method ? 'requires_confirmation' : 'requires_payment_method',
      client_secret: newId(`${base.id}_secret`),
      customer,
      payment_method,
      automatic_payment_methods: params.automatic_payment_methods ?? { allow_redirects: 'always' },
      metadata,
      next_action: null,
      last_payment_error: null,
      cancellation_reason: null,
      latest_charge: null,
    };
    this.intents.set(intent.id, intent);
    return this.changed(intent, 'created');
  }

  confirm(intent: Intent, method = intent.payment_method, declines = false): Intent {
    if (!intent.status.startsWith('requires_') || !method) throw unexpected(intent, 'confirm');
    if (intent.automatic_payment_methods.allow_redirects !== 'never') {
      throw new Refusal(400, 'A return_url is required, since a payment method may redirect.');
    }
    this.checkMethod(method, intent.customer);
    const own = this.methods.get(method);
    if (own) own.used = !own.customer;
    intent.payment_method = method;
    const outcome = declines ? 'failed' : (METHODS.get(method) ?? 'succeeded');
    this.advance(intent, outcome);
    if (outcome !== 'failed') return intent;
    throw new Refusal(402, DECLINE.message, { ...DECLINE, payment_intent: view(intent) });
  }

  advance(intent: Intent, outcome: Outcome): void {
    Object.assign(intent, { next_action: null, last_payment_error: null });
    if (outcome === 'requires_action') {
      intent.next_action = { type: 'use_stripe_sdk', use_stripe_sdk: {} };
    } else {
      // A charge keeps the time at which it began to be processed.
      const pending = intent.latest_charge?.status === 'pending' ? intent.latest_charge : undefined;
      intent.latest_charge = {
        ...(pending ?? this.base('ch')),
        object: 'charge',
        status: outcome === 'processing' ? 'pending' : outcome,
        refunded: false,
        failure_message: outcome === 'failed' ? DECLINE.message : null,
      } satisfies Charge;
    }
    if (outcome === 'failed') {
      Object.assign(intent, { last_payment_error: DECLINE, payment_method: null });
    }
    intent.status = outcome === 'failed' ? 'requires_payment_method' : outcome;
    this.changed(intent, outcome === 'failed' ? 'payment_failed' : outcome);
  }

  cancel(intent: Intent, cancellation_reason: string | null = null): Intent {
    if (!intent.status.startsWith('requires_')) throw unexpected(intent, 'cancel');
    const cleared = { next_action: null, last_payment_error: null };
    Object.assign(intent, cleared, { status: 'canceled', cancellation_reason });
    return this.changed(intent, 'canceled');
  }

  refundsOf(intent: Intent): Refund[] {
    return this.refundsByIntent.get(intent.id) ?? [];
  }

  refund(intent: Intent, metadata: Refund['metadata'], fails = false): Refund {
    const { id, amount, currency, payment_method: method, latest_charge: charge } = intent;
    if (charge?.status !== 'succeeded') throw new Refusal(400, `${id} has no charge to refund.`);
    if (charge.refunded) {
      const code = 'charge_already_refunded';
      throw new Refusal(400, `Charge ${charge.id} has already been refunded.`, { code });
    }
    const refund: Refund = {
      ...this.base('re'),
      object: 'refund',
      amount,
      currency,
      status: fails ? 'failed' : method === 'pm_card_pendingRefund' ? 'pending' : 'succeeded',
      payment_intent: id,
      metadata,
    };
    this.refunds.set(refund.id, refund);
    this.refundsByIntent.set(id, [refund, ...this.refundsOf(intent)]);
    charge.refunded = !fails;
    this.events.add('refund.created', refund);
    if (method === 'pm_card_refundFail') {
      setTimeout(() => this.endRefund(refund, 'failed'), REFUND_FAILS_AFTER_MS).unref();
    }
    return refund;
  }

  endRefund(refund: Refund, status: 'succeeded' | 'failed'): void {
    refund.status = status;
    if (status === 'failed') {
      refund.failure_reason = 'expired_or_canceled_card';
      this.intent(refund.payment_intent).latest_charge!.refunded = false;
      this.events.add('refund.failed', refund);
    }
    this.events.add('refund.updated', refund);
  }

  /** An order's intents, in any letter case, and as they were before the lag. */
  search(order: string): Intent[] {
    const until = this.behaviour.now() - this.behaviour.settings.lookupLagMs;
    const indexed = (this.index.get(order.toLowerCase()) ?? []).filter(({ at }) => at <= until);
    return [...new Map(indexed.map(({ intent }) => [intent.id, intent])).values()].reverse();
  }

  private checkMethod(method: string, customer: string | null): void {
    const own = this.methods.get(method);
    if (!own && !METHODS.has(method)) missing('PaymentMethod', method, 400);
    if (own?.used) throw new Refusal(400, `${method} was used before, and is not saved.`);
    if (own?.customer && own.customer !== customer) {
      throw new Refusal(400, `${method} belongs to a customer, who must be given too.`);
    }
    const isKnown = [...this.methods.values()].some((each) => each.customer === customer);
    if (customer && !isKnown) missing('customer', customer, 400);
  }

  private changed(intent: Intent, change: string): Intent {
    const order = intent.metadata.order_id?.toLowerCase() ?? '';
    const version = { at: this.behaviour.now(), intent: structuredClone(intent) };
    this.index.set(order, [...(this.index.get(order) ?? []), version]);
    this.events.add(`payment_intent.${change}`, intent);
    return intent;
  }

  private base(prefix: string): Base {
    return { id: newId(prefix), created: Math.floor(this.behaviour.now() / 1000) };
  }
}

function unexpected(intent: Intent, verb: string): Refusal {
  const fields = { code: 'payment_intent_unexpected_state', payment_intent: view(intent) };
  return new Refusal(400, `Cannot ${verb} an intent whose status is ${intent.status}.`, fields);
}
