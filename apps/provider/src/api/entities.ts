import { MONEY } from '@app/database';
import { Column, Entity, Index, PrimaryColumn } from 'typeorm';

/** `stalled` was answered with a 500. No client can see it, and it may yet be completed. */
export type Status = 'succeeded' | 'pending' | 'requires_action' | 'failed' | 'stalled';

/** A charge or refund. Nothing here is unique, so a careless client is charged twice. */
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
  @Column('text', { default: 'succeeded' }) status!: Status;
  /** The client's own text. It comes back in searches and events. */
  @Column('text', { nullable: true }) tag!: string | null;
  @Column('text', { nullable: true }) failureReason!: string | null;
}

/** A movement that is left open, or has changed since its reply. */
@Entity('events')
@Index('events_by_reference', ['reference'])
export class ProviderEvent {
  @PrimaryColumn('uuid') id!: string;
  /** The movement's kind and status, such as `refund.failed`. */
  @Column('text') type!: string;
  @Column('text') reference!: string;
  @Column('json') data!: object;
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
