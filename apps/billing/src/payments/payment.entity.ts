import type { PaymentStatus } from '@app/contracts';
import { MONEY } from '@app/database';
import { Column, Entity, Index, PrimaryColumn, Unique } from 'typeorm';

/** A second operation that would charge the same order breaks the unique key: a `conflict`. */
@Entity('payments')
@Unique('one_payment_per_order', ['orderId'])
@Index('payments_by_status', ['status', 'id'], { where: `status <> 'succeeded'` })
export class Payment {
  @PrimaryColumn('uuid') id!: string;
  @Column('text') orderId!: string;
  /** The operation that charges the order. Its charge and refund are found by this. */
  @Column('text') operationId!: string;
  @Column('text') customerId!: string;
  @Column(MONEY) amount!: number;
  @Column('text') currency!: string;
  @Column('text') status!: PaymentStatus;
  @Column('timestamptz', { default: () => 'now()' }) createdAt!: Date;
}
