import { MONEY } from '@app/database';
import { Column, Entity, Index, PrimaryGeneratedColumn } from 'typeorm';

/** Append-only, with no key on the operation: only the inbox keeps an entry from repeating. */
@Entity('ledger_entries')
@Index('ledger_by_customer', ['customerId'])
export class LedgerEntry {
  @PrimaryGeneratedColumn({ type: 'bigint' }) id!: string;
  @Column('text') customerId!: string;
  @Column('text') orderId!: string;
  @Column('text') currency!: string;
  @Column(MONEY) invoiced!: number;
  @Column(MONEY) paid!: number;
  @Column('timestamptz', { default: () => 'now()' }) createdAt!: Date;
}
