import type { Schema } from '@app/database';
import type { MigrationInterface, QueryRunner } from 'typeorm';
import { OutboxEvent } from './outbox-event.entity.js';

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

class OutboxCheckpoint1799100000010 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      -- The connector reads public.outbox_events. A role that owns a schema creates its tables
      -- there, so such a table is moved, and its rows are inserted again to publish them.
      DO $$ BEGIN
        IF to_regclass('public.outbox_events') IS DISTINCT FROM 'outbox_events'::regclass THEN
          ALTER TABLE outbox_events SET SCHEMA public;
          WITH old AS (DELETE FROM public.outbox_events RETURNING *)
          INSERT INTO public.outbox_events OVERRIDING SYSTEM VALUE SELECT * FROM old ORDER BY position;
        END IF;
      END $$;

      ALTER TABLE outbox_events ADD not_before timestamptz, ADD origin text;

      CREATE TABLE outbox_checkpoint (
        singleton boolean PRIMARY KEY DEFAULT true CHECK (singleton),
        -- Kafka has every row that is no later than both of these.
        position bigint NOT NULL DEFAULT 0,
        published_before timestamptz NOT NULL DEFAULT '-infinity',
        -- The end of each partition. This database knows of every event that lies before it.
        ends json
      );
      INSERT INTO outbox_checkpoint DEFAULT VALUES`);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query(
      'DROP TABLE outbox_checkpoint; ALTER TABLE outbox_events DROP not_before, DROP origin',
    );
  }
}

class ConfirmedEnds1799100005010 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      -- The end of each partition once the checkpoint's rows had arrived. They all lie before it.
      ALTER TABLE outbox_checkpoint ADD confirmed_ends json`);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('ALTER TABLE outbox_checkpoint DROP confirmed_ends');
  }
}

export const outboxSchema: Schema = {
  entities: [OutboxEvent],
  migrations: [Outbox1798848000001, OutboxCheckpoint1799100000010, ConfirmedEnds1799100005010],
};
