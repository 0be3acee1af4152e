import type { Api, OrderView } from '@app/audit';
import { setTimeout as sleep } from 'node:timers/promises';
import { pick, seeded } from './random.js';

const CUSTOMERS = 500;
const CANCELLED_SHARE = 0.05;
const ODD_METHODS = [
  'pm_declined',
  'pm_reply_lost',
  'pm_request_lost',
  'pm_bad_gateway',
  'pm_error_after_charge',
  'pm_error_no_charge',
];

/** Places orders and cancels some, retrying each request under its key until it is answered. */
export class Customers {
  readonly accepted: string[] = [];
  cancelled = 0;

  constructor(
    private readonly orders: Api,
    private readonly run: string,
    private readonly seed: number,
    private readonly signal: AbortSignal,
  ) {}

  isOurs(customerId: string): boolean {
    return customerId.startsWith(this.run);
  }

  async order(number: number): Promise<void> {
    const random = seeded(`${this.seed}/${number}`);
    const order = await this.insist(`${this.run}-${number}`, '/orders', {
      customerId: `${this.run}-${Math.floor(random() * CUSTOMERS)}`,
      currency: pick(random, ['EUR', 'USD']),
      paymentMethod: random() < 0.03 ? pick(random, ODD_METHODS) : 'pm_ok',
      items: [{ sku: 'book', quantity: 1, unitPrice: 1 + Math.floor(random() * 10_000) }],
    });
    if (!order) return;
    this.accepted.push(order.id);
    if (random() >= CANCELLED_SHARE || order.paymentMethod === 'pm_declined') return;
    await sleep(random() * 300);
    await this.insist(`${this.run}-${number}`, `/orders/${order.id}/cancel`);
    this.cancelled++;
  }

  private async insist(key: string, path: string, body?: object): Promise<OrderView | undefined> {
    for (; !this.signal.aborted; await sleep(200)) {
      const reply = await this.orders
        .send<OrderView>('POST', path, { key, body })
        .catch(() => undefined);
      if (!reply || reply.status === 409 || reply.status === 503) continue;
      if (reply.status >= 300) throw new Error(`${path} answered ${JSON.stringify(reply.body)}`);
      return reply.body;
    }
    return undefined;
  }
}
