import type { Api, OrderView, PaymentView, Reply } from '@app/audit';
import { setTimeout as sleep } from 'node:timers/promises';
import { pick, seeded, type Random } from './random.js';

const CUSTOMERS = 500;
const CANCELLED_SHARE = 0.05;
/** After a restore or failover. The others rely on the answer that they had. */
const RETRYING_SHARE = 0.75;
const ODD_METHODS = [
  'pm_declined',
  'pm_reply_lost',
  'pm_request_lost',
  'pm_bad_gateway',
  'pm_error_after_charge',
  'pm_error_no_charge',
];
/** These are accepted, and wait for the bank. */
const OPEN_METHODS = ['pm_pending', 'pm_requires_action'];
/** Providers refuse very small amounts. */
const FIRST_AMOUNT = 100;
/** It fails until the end of the run, when the provider is repaired. */
const FAILING_METHOD = 'pm_always_bad_gateway';

/** What one customer asked for under one key, and what the answers were. */
export interface Request {
  readonly key: string;
  /** No two requests have the same, so it names the request in the provider's ledger. */
  readonly amount: number;
  readonly customerId: string;
  readonly currency: string;
  readonly paymentMethod: string;
  readonly retries: boolean;
  readonly cancelsAfterMs: number | undefined;
  readonly opens: boolean;
  readonly twist: 'fails' | 'abandons' | 'landsLate' | 'refundFails' | undefined;
  /** How many of its charges the bank may have completed. */
  chargesByBank: number;
  /** Each order that the request was answered with, and whether its cancellation was accepted. */
  readonly orders: Map<string, { cancelled: boolean }>;
  /** A database went back to a time before this request. */
  rolledBack: boolean;
}

/** Places orders and cancels some, retrying each request under its key until it is answered. */
export class Customers {
  readonly requests: Request[] = [];

  constructor(
    private readonly orders: Api,
    private readonly run: string,
    private readonly seed: number,
    private readonly signal: AbortSignal,
  ) {}

  isOurs(customerId: string): boolean {
    return customerId.startsWith(this.run);
  }

  requestOf({ customerId, amount }: PaymentView): Request | undefined {
    return this.isOurs(customerId) ? this.requests[amount - FIRST_AMOUNT] : undefined;
  }

  orderNext(): Promise<void> {
    const request = this.invent(this.requests.length);
    this.requests.push(request);
    return this.send(request);
  }

  /** Sends a request for the first time, or again. */
  async send(request: Request): Promise<void> {
    const { key, amount, customerId, currency, paymentMethod, cancelsAfterMs, orders } = request;
    const items = [{ sku: 'book', quantity: 1, unitPrice: amount }];
    const placed = await this.insist(key, '/orders', {
      customerId,
      currency,
      paymentMethod,
      items,
    });
    const { id } = accepted(placed);
    if (!orders.has(id)) orders.set(id, { cancelled: false });
    if (cancelsAfterMs === undefined) return;

    await sleep(cancelsAfterMs);
    const cancellation = await this.insist(key, `/orders/${id}/cancel`);
    // The order has vanished since it was placed. The verdict says whether that was allowed.
    if (cancellation.status === 404) return this.send(request);
    accepted(cancellation);
    orders.set(id, { cancelled: true });
  }

  private invent(number: number): Request {
    const random = seeded(`${this.seed}/${number}`);
    const roll = random();
    const methods = roll < 0.03 ? ODD_METHODS : roll < 0.05 ? OPEN_METHODS : ['pm_ok'];
    const paymentMethod = roll < 0.002 ? FAILING_METHOD : pick(random, methods);
    const cancels = random() < CANCELLED_SHARE && paymentMethod !== 'pm_declined';
    return {
      key: `${this.run}-${number}`,
      amount: FIRST_AMOUNT + number,
      customerId: `${this.run}-${Math.floor(random() * CUSTOMERS)}`,
      currency: pick(random, ['EUR', 'USD']),
      paymentMethod,
      retries: random() < RETRYING_SHARE,
      cancelsAfterMs: cancels ? random() * 300 : undefined,
      opens: methods === OPEN_METHODS,
      twist: twistFor(paymentMethod, cancels, random),
      chargesByBank: 0,
      orders: new Map(),
      rolledBack: false,
    };
  }

  private async insist(key: string, path: string, body?: object): Promise<Reply<OrderView>> {
    for (; ; await sleep(200)) {
      this.signal.throwIfAborted();
      const reply = await this.orders
        .send<OrderView>('POST', path, { key, body })
        .catch(() => undefined);
      if (reply && reply.status !== 409 && reply.status !== 503) return reply;
    }
  }
}

function twistFor(paymentMethod: string, cancels: boolean, random: Random): Request['twist'] {
  const roll = random();
  if (paymentMethod === 'pm_error_no_charge') return roll < 0.6 ? 'landsLate' : undefined;
  if (cancels) return roll < 0.1 ? 'refundFails' : undefined;
  if (!OPEN_METHODS.includes(paymentMethod) || roll > 0.3) return undefined;
  return paymentMethod === 'pm_requires_action' && roll < 0.15 ? 'abandons' : 'fails';
}

function accepted({ status, body }: Reply<OrderView>): OrderView {
  if (status >= 300) throw new Error(`A customer was answered ${JSON.stringify(body)}`);
  return body;
}
