import type { BalanceView, OrderView } from '@app/audit';
import { messageOf, MINUTE, SECOND, within, type Page } from '@app/service';
import { Injectable } from '@nestjs/common';
import { Broker } from '../system/broker.js';
import { ORDER_EVENTS, PAYMENT_EVENTS } from '../system/records.js';
import { System, type Member } from '../system/system.js';
import type { Claim, Letter, Payment, Progress, Publication, Trace } from './trace.js';

interface Leg {
  publications: Publication[];
  progress: Progress;
}

/** Asks each part of the system what it knows of an order. It stores nothing itself. */
@Injectable()
export class Tracer {
  constructor(
    private readonly system: System,
    private readonly broker: Broker,
  ) {}

  /** A trace is most wanted while something is down, so only the order itself is required. */
  async trace(orderId: string): Promise<Trace> {
    const { orders } = this.system;
    const { body: order } = await orders.relay<OrderView>('GET', `/orders/${orderId}`);
    const unavailable: Trace['unavailable'] = {};
    const ask = <Part>(source: string, asking: Promise<Part>): Promise<Part | undefined> =>
      within(4 * SECOND, asking).catch((error: unknown) => {
        unavailable[source] = messageOf(error);
        return undefined;
      });

    type Rows = Page<Trace['intent']['outbox'][number]>;
    const [outbox, out, back, billing, ledger] = await Promise.all([
      ask('orders', orders.get<Rows>(`/ops/outbox?aggregateId=${orderId}`)),
      ask('kafka', this.leg(order, ORDER_EVENTS, 'billing')),
      ask('kafka', this.leg(order, PAYMENT_EVENTS, 'orders')),
      ask('billing', this.inBilling(order)),
      ask('provider', this.system.ledger(orderId)),
    ]);
    const legs = [out, back].filter((leg) => leg !== undefined);
    return {
      orderId,
      intent: { order, outbox: outbox?.items.toReversed() ?? [] },
      publications: legs.flatMap(({ publications }) => publications),
      progress: legs.map(({ progress }) => progress),
      sink: {
        ...(billing ?? { inbox: null, deadLetters: [], payment: null, balance: null }),
        charges: ledger?.charges ?? [],
        refunds: ledger?.refunds ?? [],
      },
      caller: {
        status: order.status,
        nextAction: order.nextAction ?? null,
        declineReason: order.declineReason ?? null,
      },
      unavailable,
    };
  }

  /** From Kafka and not from the consumer, which may be dead. */
  async leg(order: OrderView, topic: string, group: Member): Promise<Leg> {
    const since = Date.parse(order.createdAt) - MINUTE; // The producer's clock may be behind.
    const { partition, records, end, complete } = await this.broker.scan(topic, order.id, since);
    const committed = (await this.broker.committed(group, topic)).get(partition) ?? 0;
    const publications = records.map(({ offset, timestamp, headers }) => ({
      topic,
      partition,
      offset: Number(offset),
      type: headers.ce_type?.toString() ?? null,
      eventId: headers.ce_id?.toString() ?? null,
      operationId: headers.ce_operationid?.toString() ?? null,
      time: new Date(Number(timestamp)).toISOString(),
    }));
    const passed = committed > (publications.at(-1)?.offset ?? Infinity);
    return {
      publications,
      progress: { group, topic, partition, committed, end, passed, complete },
    };
  }

  async inBilling({
    id,
    operationId,
    customerId,
    currency,
  }: OrderView): Promise<Omit<Trace['sink'], 'charges' | 'refunds'>> {
    const { billing } = this.system;
    const [payment] = await billing.all<Payment>(`/payments?orderId=${id}`);
    const claim = await billing.send<Claim>('GET', `/ops/operations/${operationId}`);
    const { balances } = await billing.get<BalanceView>(
      `/customers/${encodeURIComponent(customerId)}/balance`,
    );
    return {
      balance: balances.find((each) => each.currency === currency) ?? null,
      inbox: claim.status === 200 ? claim.body : null,
      deadLetters: await this.letters(operationId),
      payment: payment ? await billing.get<Payment>(`/payments/${payment.id}`) : null,
    };
  }

  /** Billing's open dead letters for an operation. */
  letters(operationId: string): Promise<Letter[]> {
    return this.system.billing.all(`/ops/dead-letters?operationId=${operationId}`);
  }
}
