import { OrderUnanswered } from '@app/contracts';
import { Database, type Transaction } from '@app/database';
import { Outbox } from '@app/outbox';
import { HOUR, PeriodicTasks, SECOND } from '@app/service';
import { Injectable, Logger } from '@nestjs/common';
import { LessThanOrEqual } from 'typeorm';
import { uuidv7 } from 'uuidv7';
import { Order } from './order.entity.js';
import { cancelledEvent, placedEvent } from './order.events.js';
import { OrderSettings } from './order.settings.js';

/** At most this many orders every two seconds, so reminders add little to a backlog. */
const BATCH_SIZE = 200;
/** The wait doubles up to an hour. It ends after about two days, unless the provider is at work. */
const MAX_REMINDERS = 50;

/** Publishes again what billing has not answered, in case Kafka lost the event or its answer. */
@Injectable()
export class RemindersService {
  constructor(
    private readonly outbox: Outbox,
    private readonly config: OrderSettings,
    database: Database,
    tasks: PeriodicTasks,
  ) {
    tasks.every(2 * SECOND, 'send reminders', () =>
      database.transaction((tx) => this.remindDue(tx)),
    );
  }

  private async remindDue(tx: Transaction): Promise<void> {
    const due = await tx.manager
      .createQueryBuilder(Order, 'order')
      .addSelect(['order.reminders', 'order.atProvider'])
      .where({ remindAt: LessThanOrEqual(new Date()) })
      .orderBy('order.remindAt')
      .limit(BATCH_SIZE)
      .setLock('pessimistic_write')
      .setOnLocked('skip_locked')
      .getMany();
    for (const order of due) {
      tx.nextItem();
      this.remind(tx, order);
    }
    if (due.length > 0)
      tx.afterCommit(() => Logger.warn('Reminded billing', { orders: due.length }, 'Orders'));
  }

  private remind(tx: Transaction, order: Order): void {
    const reminders = order.reminders! + 1;
    const waitMs = Math.min(HOUR, this.config.REMINDER_AFTER_MS * 2 ** reminders);
    const goesOn = reminders < MAX_REMINDERS || order.atProvider;
    const remindAt = goesOn ? new Date(Date.now() + waitMs) : null;
    tx.updateLater(Order, { id: order.id, reminders, remindAt });

    if (order.status === 'pending') this.outbox.add(tx, placedEvent(order));
    else this.outbox.add(tx, cancelledEvent(order));
    const operation = { id: uuidv7(), time: new Date() };
    this.outbox.add(tx, { type: OrderUnanswered, operation, payload: { orderId: order.id } });
  }
}
