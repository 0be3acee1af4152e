import type { Transaction } from '@app/database';
import type { Effect, EffectObserver, Receipt } from '@app/effects';
import { Injectable } from '@nestjs/common';
import { LedgerEntry } from '../ledger/ledger-entry.entity.js';
import { AnnouncementsService } from './announcements.service.js';
import { entryFor, paymentStateOf } from './payment-state.js';
import { Payment } from './payment.entity.js';
import { transitions } from './payment.metrics.js';
import type { Transfer } from './transfer.js';

/** When a charge or refund changes, its payment, ledger entry and event commit with it. */
@Injectable()
export class SettlementService implements EffectObserver<Transfer> {
  readonly kinds = ['charge', 'refund'] as const;

  constructor(private readonly announcements: AnnouncementsService) {}

  onEffectChange(tx: Transaction, before: Effect<Transfer>, effect: Effect<Transfer>): void {
    const { paymentId, orderId, customerId, amount, currency } = effect.request;
    const { invoiced, paid } = entryFor(before, effect);
    if (invoiced !== 0 || paid !== 0) {
      const sums = { invoiced: invoiced * amount, paid: paid * amount };
      tx.insertLater(LedgerEntry, { customerId, orderId, currency, ...sums });
    }
    // The refund of a surplus charge concerns the ledger alone.
    if (effect.undoes === 'surplus') return;

    const { status } = paymentStateOf(effect);
    if (status !== paymentStateOf(before).status) {
      tx.updateLater(Payment, { id: paymentId, status });
      tx.afterCommit(() => transitions.inc({ status }));
    }
    this.announcements.announceChange(tx, before, effect);
  }

  undoRequest(charge: Transfer, { id }: Receipt): Transfer {
    return { ...charge, kind: 'refund', chargeId: id };
  }
}
