import { LibraryEntity } from '@app/database';
import { Column, PrimaryColumn } from 'typeorm';

/** Debezium reads these column names: see infra/connect/outbox-connector.json. */
@LibraryEntity('outbox_events')
export class OutboxEvent {
  /** The order in which a snapshot publishes. */
  @PrimaryColumn('bigint', { name: 'position' }) position!: string;
  @Column('uuid', { name: 'event_id' }) eventId!: string;
  @Column('text', { name: 'aggregate_type' }) aggregateType!: string;
  @Column('text', { name: 'aggregate_id' }) aggregateId!: string;
  @Column('text', { name: 'event_type' }) eventType!: string;
  @Column('json', { name: 'payload' }) payload!: unknown;
  @Column('text', { name: 'operation_id' }) operationId!: string;
  @Column('timestamptz', { name: 'operation_time' }) operationTime!: Date;
  @Column('timestamptz', { name: 'not_before', nullable: true }) notBefore!: Date | null;
  /** The claim of the HTTP request that caused it, so that a recovery can restore the key. */
  @Column('text', { name: 'origin', nullable: true }) origin!: string | null;
  @Column('text', { name: 'traceparent', nullable: true }) traceparent!: string | null;
  @Column('timestamptz', { name: 'created_at' }) createdAt!: Date;
}
