import type { Apis, OrderView, PaymentView } from '@app/audit';
import pLimit from 'p-limit';
import type { Customers, Request } from './customers.js';
import { seeded } from './random.js';

const LOST_WEBHOOKS = 0.3;
const REPEATED_WEBHOOKS = 0.3;

/** Ends open payments, completes charges long after their 500, and fails finished refunds. */
export class Bank {
  /** How many outcomes it has brought about. */
  settled = 0;
  private readonly dealtWith = new Set<Request>();

  constructor(
    private readonly apis: Apis,
    private readonly customers: Customers,
  ) {}

  /** @returns whether it has nothing left to do. */
  async act(): Promise<boolean> {
    const limit = pLimit(8);
    for (const status of ['processing', 'requires_action', 'voiding']) {
      const open = await this.apis.billing.all<PaymentView>(`/payments?status=${status}`);
      await limit.map(open, (payment) => this.endOpen(payment));
    }
    const waiting = this.customers.requests.filter(
      (request) => request.twist && request.twist !== 'abandons' && !this.dealtWith.has(request),
    );
    await limit.map(waiting, (request) => this.changeFinished(request));
    return waiting.every((request) => this.dealtWith.has(request));
  }

  private async endOpen(payment: PaymentView): Promise<void> {
    const request = this.customers.requestOf(payment);
    if (!request?.opens || request.twist === 'abandons') return;
    await this.settle(request, payment.orderId, 'charge', request.twist !== 'fails');
  }

  private async changeFinished(request: Request): Promise<void> {
    const id = [...request.orders.keys()].at(-1);
    if (!id) return;
    const { status, body } = await this.apis.orders.send<OrderView>('GET', `/orders/${id}`);
    const endings =
      request.twist === 'refundFails' ? ['cancelled'] : ['paid', 'cancelled', 'declined'];
    // A rollback may have taken the order, or its cancellation.
    const isGone = status === 404 || (request.rolledBack && body.status === 'paid');
    if (!isGone && !endings.includes(body.status)) return;
    this.dealtWith.add(request);
    if (request.twist === 'landsLate') await this.settle(request, id, 'charge', true);
    if (request.twist === 'refundFails') await this.settle(request, id, 'refund', false);
  }

  private async settle(
    request: Request,
    reference: string,
    kind: string,
    succeeds: boolean,
  ): Promise<void> {
    const { provider } = this.apis;
    const random = seeded(request.key.replace(/.*-/, ''));
    const outcome = succeeds ? 'succeeded' : 'failed';
    const body = { reference, kind, outcome, webhook: random() >= LOST_WEBHOOKS };
    // Counted first, since a lost reply may hide a charge.
    request.chargesByBank += Number(succeeds);
    const { status } = await provider.send('POST', '/control/settle', { body });
    if (status === 404 || status === 409) request.chargesByBank -= Number(succeeds);
    if (status !== 200) return;
    this.settled++;
    if (body.webhook && random() < REPEATED_WEBHOOKS) {
      await provider.send('POST', '/control/resend-events', { body: { reference } });
    }
  }
}
