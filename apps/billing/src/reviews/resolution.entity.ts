import { Column, Entity, PrimaryColumn } from 'typeorm';

/** What an operator decided about a payment in review, and why. */
@Entity('resolutions')
export class Resolution {
  @PrimaryColumn('uuid') paymentId!: string;
  @PrimaryColumn('uuid') operationId!: string;
  @Column('text') action!: string;
  @Column('text') reason!: string;
  /** The charge that `mark_paid` named. */
  @Column('text', { nullable: true }) chargeId!: string | null;
  @Column('timestamptz') createdAt!: Date;
}
