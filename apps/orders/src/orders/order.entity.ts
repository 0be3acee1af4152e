import { ORDER_STATUSES, type NextAction, type OrderStatus } from '@app/contracts';
import { MONEY } from '@app/database';
import { Column, Entity, Index, PrimaryColumn } from 'typeorm';
import type { NewOrder } from './order.schemas.js';

@Entity('orders')
@Index('orders_by_customer', ['customerId', 'id'])
@Index('orders_by_status', ['status', 'id'], { where: `status <> 'paid'` })
@Index('orders_to_remind', ['remindAt'], { where: 'remind_at IS NOT NULL' })
export class Order {
  @PrimaryColumn('uuid') id!: string;
  /** The operation that charges it. Its time is `createdAt`. */
  @Column('uuid') operationId!: string;
  @Column('enum', { enum: ORDER_STATUSES, enumName: 'order_status' }) status!: OrderStatus;
  @Column(MONEY) total!: number;
  @Column('text') currency!: string;
  @Column('text') customerId!: string;
  @Column('text') paymentMethod!: string;
  @Column('json') items!: NewOrder['items'];
  @Column('timestamptz') createdAt!: Date;
  @Column('json', { nullable: true }) nextAction!: NextAction | null;
  @Column('text', { nullable: true }) declineReason!: string | null;

  // These are not part of any reply.
  @Column('timestamptz', { nullable: true, select: false }) cancelledAt?: Date | null;
  /** The provider has accepted its charge or refund. That can take days, and is no cause for alarm. */
  @Column('boolean', { default: false, select: false }) atProvider?: boolean;
  /** When billing is next reminded of it. Null once billing has answered. */
  @Column('timestamptz', { nullable: true, select: false }) remindAt?: Date | null;
  @Column('int', { default: 0, select: false }) reminders?: number;
}
