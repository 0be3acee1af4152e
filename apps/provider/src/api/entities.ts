import { MONEY } from '@app/database';
import { Column, Entity, Index, PrimaryColumn } from 'typeorm';

/** Money that moved. Nothing here is unique, so a careless client is charged twice. */
@Entity('movements')
@Index('movements_by_reference', ['reference'])
export class Movement {
  @PrimaryColumn('uuid') id!: string;
  @Column('text') kind!: 'charge' | 'refund';
  @Column(MONEY) amount!: number;
  @Column('text') currency!: string;
  @Column('text') reference!: string;
  @Column('uuid', { nullable: true }) chargeId!: string | null;
  @Column('timestamptz') createdAt!: Date;
}

/** The reply that a key replays. A closed key has no request, and never expires. */
@Entity('idempotency_keys')
export class StoredKey {
  @PrimaryColumn('text') key!: string;
  @Column('text', { nullable: true }) request!: string | null;
  @Column('text', { nullable: true }) reference!: string | null;
  @Column('int') status!: number;
  @Column('json') body!: object;
  @Column('timestamptz') createdAt!: Date;
}
