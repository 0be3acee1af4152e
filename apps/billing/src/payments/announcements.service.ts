import {
  PaymentActionRequired,
  PaymentDeclined,
  PaymentProcessing,
  PaymentRefunded,
  PaymentRefundFailed,
  PaymentSucceeded,
  PaymentVoided,
} from '@app/contracts';
import type { Transaction } from '@app/database';
import { EffectsService, type Effect } from '@app/effects';
import { deriveOperationId, type EventType } from '@app/events';
import { Outbox } from '@app/outbox';
import { Injectable } from '@nestjs/common';
import { nextActionOf, paymentStateOf } from './payment-state.js';
import { Payment } from './payment.entity.js';
import type { Transfer } from './transfer.js';

interface Announcement {
  type: EventType;
  /** With the charge's operation ID, it names the operation. The same state gives the same name. */
  name: string;
  fields?: object;
}

/** Publishes how a payment stands. */
@Injectable()
export class AnnouncementsService {
  constructor(
    private readonly effects: EffectsService<Transfer>,
    private readonly outbox: Outbox,
  ) {}

  announceChange(tx: Transaction, before: Effect<Transfer>, after: Effect<Transfer>): void {
    const announcement = announcementOf(after);
    if (announcement?.name !== announcementOf(before)?.name) this.publish(tx, after, announcement);
  }

  /** It is the same operation as the first time, so a consumer that has it already replays it. */
  async announceAgain(tx: Transaction, orderId: string): Promise<void> {
    const payment = await tx.manager.findOneBy(Payment, { orderId });
    if (!payment) return;
    const { operationId } = payment;
    const effect =
      (await this.effects.read('refund', operationId)) ??
      (await this.effects.read('charge', operationId));
    this.publish(tx, effect!, announcementOf(effect!));
  }

  private publish(tx: Transaction, effect: Effect<Transfer>, announcement?: Announcement): void {
    if (!announcement) return;
    const { type, name, fields } = announcement;
    const { orderId, customerId, amount, currency } = effect.request;
    const operation = {
      id: deriveOperationId(effect.operationId, name),
      time: new Date(),
      traceparent: effect.traceparent ?? undefined,
    };
    const payload = { orderId, customerId, amount, currency, ...fields };
    this.outbox.add(tx, { type, operation, payload });
  }
}

function announcementOf(effect: Effect<Transfer>): Announcement | undefined {
  const { request, accepted, reversed, attempts } = effect;
  const { status } = paymentStateOf(effect);
  // What follows a failed refund is a new operation each time.
  const round = request.kind === 'refund' && reversed.length > 0 ? `:${reversed.length}` : '';
  if (status === 'requires_action') {
    const fields = { nextAction: nextActionOf(effect) };
    return { type: PaymentActionRequired, name: status, fields };
  }
  if (accepted) return { type: PaymentProcessing, name: `processing:${request.kind}${round}` };
  switch (status) {
    case 'succeeded':
      return { type: PaymentSucceeded, name: status };
    case 'declined': {
      const reason =
        attempts.findLast(({ outcome }) => outcome === 'declined')?.detail || undefined;
      return { type: PaymentDeclined, name: status, fields: { reason } };
    }
    case 'voided': {
      const fields = {
        paymentMethod: request.paymentMethod,
        chargeOperationId: effect.operationId,
        chargeOperationTime: effect.authorisedAt.toISOString(),
      };
      return { type: PaymentVoided, name: status, fields };
    }
    case 'refunded':
      return { type: PaymentRefunded, name: `${status}${round}` };
    default:
      return round ? { type: PaymentRefundFailed, name: `refund_failed${round}` } : undefined;
  }
}
