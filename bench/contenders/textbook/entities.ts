import { Column, Entity, PrimaryColumn, PrimaryGeneratedColumn } from 'typeorm';

// Every key is generated, so that `save` inserts at once, with no SELECT first.

@Entity('orders')
export class Order {
  @PrimaryGeneratedColumn('uuid') id!: string;
  @Column('uuid', { name: 'operation_id' }) operationId!: string;
  @Column('text') status!: string;
  @Column('bigint') total!: number;
  @Column('text') currency!: string;
  @Column('text', { name: 'customer_id' }) customerId!: string;
  @Column('text', { name: 'payment_method' }) paymentMethod!: string;
  @Column('json') items!: object[];
  @Column('timestamptz', { name: 'created_at' }) createdAt!: Date;
}

@Entity('payments')
export class Payment {
  @PrimaryGeneratedColumn('uuid') id!: string;
  @Column('text', { name: 'order_id' }) orderId!: string;
  @Column('text', { name: 'operation_id' }) operationId!: string;
  @Column('text', { name: 'customer_id' }) customerId!: string;
  @Column('bigint') amount!: number;
  @Column('text') currency!: string;
  @Column('text') status!: string;
}

@Entity('ledger_entries')
export class LedgerEntry {
  @PrimaryGeneratedColumn({ type: 'bigint' }) id!: string;
  @Column('text', { name: 'customer_id' }) customerId!: string;
  @Column('text', { name: 'order_id' }) orderId!: string;
  @Column('text') currency!: string;
  @Column('bigint') invoiced!: number;
  @Column('bigint') paid!: number;
}

@Entity('outbox_events')
export class OutboxEvent {
  @PrimaryGeneratedColumn({ type: 'bigint' }) position!: string;
  @Column('text', { name: 'aggregate_type' }) aggregateType!: string;
  @Column('text', { name: 'aggregate_id' }) aggregateId!: string;
  @Column('text', { name: 'event_type' }) eventType!: string;
  @Column('json') payload!: object;
  @Column('text', { name: 'operation_id' }) operationId!: string;
  @Column('timestamptz', { name: 'operation_time' }) operationTime!: Date;
}

@Entity('applied_operations')
export class AppliedOperation {
  @PrimaryColumn('text', { name: 'operation_id' }) operationId!: string;
  @PrimaryColumn('text', { name: 'consumer_scope' }) scope!: string;
  @Column('text', { name: 'intent_fingerprint' }) fingerprint!: string;
  @Column('json', { name: 'result_json', nullable: true }) result!: object | null;
}
