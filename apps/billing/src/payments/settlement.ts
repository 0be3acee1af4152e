import {
  PaymentDeclined,
  PaymentRefunded,
  PaymentSucceeded,
  PaymentVoided,
  type PaymentOutcome,
  type PaymentStatus,
} from '@app/contracts';
import type { Transaction } from '@app/database';
import { Effects, type Effect } from '@app/effects';
import { deriveOperationId, type EventType } from '@app/events';
import { Outbox } from '@app/outbox';
import { Injectable } from '@nestjs/common';
import { LedgerEntry } from '../ledger/ledger-entry.entity.js';
import { Payment } from './payment.entity.js';
import { transitions } from './payment.metrics.js';
import { standingOf } from './standing.js';
import type { Transfer } from './transfer.js';

const OUTCOMES: Partial<Record<PaymentStatus, EventType<PaymentOutcome>>> = {
  succeeded: PaymentSucceeded,
  declined: PaymentDeclined,
  voided: PaymentVoided,
  refunded: PaymentRefunded,
};

/** When a charge or refund changes, its payment, ledger entry and event commit with it. */
@Injectable()
export class Settlement {
  constructor(
    private readonly effects: Effects<Transfer>,
    private readonly outbox: Outbox,
  ) {
    effects.observe((tx, before, after) => this.settle(tx, before, after));
  }

  private settle(tx: Transaction, before: Effect<Transfer>, effect: Effect<Transfer>): void {
    const [was, { status, invoiced, paid }] = [standingOf(before), standingOf(effect)];
    if (status === was.status) return;
    const { kind, paymentId, orderId, customerId, amount, currency } = effect.request;
    const traceparent = effect.traceparent ?? undefined;

    tx.updateLater(Payment, { id: paymentId, status });
    tx.afterCommit(() => transitions.inc({ status }));

    if (invoiced !== was.invoiced || paid !== was.paid) {
      tx.insertLater(LedgerEntry, {
        customerId,
        orderId,
        currency,
        invoiced: (invoiced - was.invoiced) * amount,
        paid: (paid - was.paid) * amount,
      });
    }

    const type = OUTCOMES[status];
    if (type) {
      const operation = {
        id: deriveOperationId(effect.operationId, status),
        time: new Date(),
        traceparent,
      };
      this.outbox.add(tx, { type, operation, payload: { orderId, customerId, amount, currency } });
    }

    if (kind === 'charge' && status === 'refunding') {
      // Its key comes from the charge's operation, so two cancellations make one refund. Its
      // window opens once both exist, by times that a restore brings back unchanged.
      const { id: chargeId, createdAt } = effect.receipt!;
      const time = new Date(Math.max(Date.parse(createdAt), effect.steeredAt!.getTime()));
      const refund: Transfer = { ...effect.request, kind: 'refund', chargeId };
      this.effects.start(tx, { id: effect.operationId, time, traceparent }, refund, 'unknown');
    }
  }
}
