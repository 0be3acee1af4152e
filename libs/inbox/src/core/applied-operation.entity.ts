import { LibraryEntity } from '@app/database';
import { Column, PrimaryColumn } from 'typeorm';

/** A claim that has committed. */
@LibraryEntity('applied_operations')
export class AppliedOperation {
  @PrimaryColumn('text', { name: 'operation_id' }) operationId!: string;
  @PrimaryColumn('text', { name: 'consumer_scope' }) consumerScope!: string;
  @Column('text', { name: 'intent_fingerprint' }) intentFingerprint!: string;
  @Column('json', { name: 'result_json', nullable: true }) resultJson!: unknown;
  /** What pruning goes by. An operation without one is kept for good. */
  @Column('timestamptz', { name: 'operation_time', nullable: true }) operationTime!: Date | null;
  @Column('timestamptz', { name: 'applied_at' }) appliedAt!: Date;
  /** A request's result has been deleted. The claim stays, so that its work is never done again. */
  @Column('boolean', { name: 'result_expired' }) resultExpired!: boolean;
}
