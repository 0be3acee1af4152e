import {
  PaymentDeclined,
  PaymentRefunded,
  PaymentSucceeded,
  PaymentVoided,
  type PaymentOutcome,
  type PaymentStatus,
} from '@app/contracts';
import type { Transaction } from '@app/database';
import { EffectsService, type Effect, type EffectObserver } from '@app/effects';
import { deriveOperationId, type EventType } from '@app/events';
import { Outbox } from '@app/outbox';
import { Injectable } from '@nestjs/common';
import { LedgerEntry } from '../ledger/ledger-entry.entity.js';
import { Payment } from './payment.entity.js';
import { transitions } from './payment.metrics.js';
import type { Transfer } from './transfer.js';

const EVENTS: Partial<Record<PaymentStatus, EventType<PaymentOutcome, PaymentVoided>>> = {
  succeeded: PaymentSucceeded,
  declined: PaymentDeclined,
  voided: PaymentVoided,
  refunded: PaymentRefunded,
};

/** When a charge or refund changes, its payment, ledger entry and event commit with it. */
@Injectable()
export class SettlementService implements EffectObserver<Transfer> {
  constructor(
    private readonly effects: EffectsService<Transfer>,
    private readonly outbox: Outbox,
  ) {}

  onEffectChange(tx: Transaction, before: Effect<Transfer>, effect: Effect<Transfer>): void {
    const was = paymentStateOf(before);
    const { status, invoiced, paid } = paymentStateOf(effect);
    if (status === was.status) return;
    const { kind, paymentId, orderId, customerId, amount, currency } = effect.request;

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

    this.announce(tx, status, effect);
    if (kind === 'charge' && status === 'refunding') this.startRefund(tx, effect);
  }

  /** It is the same operation as the first time, so a consumer that has it already replays it. */
  async announceAgain(tx: Transaction, orderId: string): Promise<void> {
    const payment = await tx.manager.findOneBy(Payment, { orderId });
    if (!payment || !EVENTS[payment.status]) return;
    this.announce(tx, payment.status, (await this.effects.read('charge', payment.operationId))!);
  }

  private announce(tx: Transaction, status: PaymentStatus, effect: Effect<Transfer>): void {
    const type = EVENTS[status];
    if (!type) return;
    const { orderId, customerId, amount, currency, paymentMethod } = effect.request;
    const charge = status === 'voided' && {
      paymentMethod,
      chargeOperationId: effect.operationId,
      chargeOperationTime: effect.authorisedAt.toISOString(),
    };
    const operation = {
      id: deriveOperationId(effect.operationId, status),
      time: new Date(),
      traceparent: effect.traceparent ?? undefined,
    };
    this.outbox.add(tx, {
      type,
      operation,
      payload: { orderId, customerId, amount, currency, ...charge },
    });
  }

  /** The refund takes the charge's operation ID, so two cancellations make one refund. */
  private startRefund(tx: Transaction, charge: Effect<Transfer>): void {
    const { id: chargeId, createdAt } = charge.receipt!;
    const operation = {
      id: charge.operationId,
      // The later of the charge and the cancellation. Unlike "now", a restore does not change it.
      time: new Date(Math.max(Date.parse(createdAt), charge.goalSetAt!.getTime())),
      traceparent: charge.traceparent ?? undefined,
    };
    this.effects.start(tx, operation, { ...charge.request, kind: 'refund', chargeId }, 'unknown');
  }
}

/** A payment's status, and how many times its amount counts as invoiced and as paid. */
interface PaymentState {
  status: PaymentStatus;
  invoiced: 0 | 1;
  paid: 0 | 1;
}

/** A payment's state follows from its charge or, once there is one, from its refund. */
export function paymentStateOf({ request, status, goal }: Effect<Transfer>): PaymentState {
  if (status === 'dismissed') return { status: 'refunded', invoiced: 0, paid: 0 };
  if (request.kind === 'refund') {
    if (status === 'succeeded') return { status: 'refunded', invoiced: 0, paid: 0 };
    const stuck = status === 'review' || status === 'declined';
    return { status: stuck ? 'needs_review' : 'refunding', invoiced: 1, paid: 1 };
  }
  const cancelled = goal === 'abort';
  switch (status) {
    case 'pending':
    case 'unknown':
      return { status: cancelled ? 'voiding' : status, invoiced: 1, paid: 0 };
    case 'review':
      return { status: 'needs_review', invoiced: 1, paid: 0 };
    case 'succeeded':
      return { status: cancelled ? 'refunding' : 'succeeded', invoiced: 1, paid: 1 };
    case 'declined':
      return { status: cancelled ? 'voided' : 'declined', invoiced: 0, paid: 0 };
    case 'aborted':
      return { status: 'voided', invoiced: 0, paid: 0 };
  }
}
