import type { Schema } from '@app/database';
import { Column, Entity, PrimaryColumn, type MigrationInterface, type QueryRunner } from 'typeorm';

/** Debezium reads these column names: see infra/connect/outbox-connector.json. */
@Entity('outbox_events', { synchronize: false })
export class OutboxEvent {
  /** The order in which a snapshot publishes. */
  @PrimaryColumn('bigint') position!: string;
  @Column('uuid') eventId!: string;
  @Column('text') aggregateType!: string;
  @Column('text') aggregateId!: string;
  @Column('text') eventType!: string;
  @Column('json') payload!: unknown;
  @Column('text') operationId!: string;
  @Column('timestamptz') operationTime!: Date;
  @Column('text', { nullable: true }) traceparent!: string | null;
  @Column('timestamptz') createdAt!: Date;
}

class Outbox1798848000001 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      CREATE TABLE outbox_events (
        position bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
        event_id uuid NOT NULL,
        aggregate_type text NOT NULL,
        aggregate_id text NOT NULL,
        event_type text NOT NULL,
        payload json NOT NULL, -- Not jsonb, which would rewrite the text.
        operation_id text NOT NULL,
        operation_time timestamptz NOT NULL,
        traceparent text,
        spec_version text NOT NULL DEFAULT '1.0', -- As a literal header, Connect would write 1.
        created_at timestamptz NOT NULL DEFAULT now()
      );
      CREATE INDEX ON outbox_events (aggregate_id);

      -- Inserts only, so that pruning publishes nothing.
      CREATE PUBLICATION outbox FOR TABLE outbox_events WITH (publish = 'insert');

      -- The connector's role may read this table and no other.
      DO $$ BEGIN
        IF to_regrole(quote_ident(current_database() || '_cdc')) IS NOT NULL THEN
          EXECUTE format('GRANT SELECT ON outbox_events TO %I', current_database() || '_cdc');
        END IF;
      END $$`);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('DROP PUBLICATION outbox; DROP TABLE outbox_events');
  }
}

export const outboxSchema: Schema = { entities: [OutboxEvent], migrations: [Outbox1798848000001] };
