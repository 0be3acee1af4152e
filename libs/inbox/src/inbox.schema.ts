import type { Schema } from '@app/database';
import type { MigrationInterface, QueryRunner } from 'typeorm';
import { AppliedOperation } from './core/applied-operation.entity.js';

class Inbox1798848000002 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      CREATE TABLE applied_operations (
        consumer_scope text NOT NULL,
        operation_id text NOT NULL,
        intent_fingerprint text NOT NULL,
        result_json json,
        operation_time timestamptz,
        applied_at timestamptz NOT NULL DEFAULT now(),
        PRIMARY KEY (operation_id, consumer_scope)
      );
      CREATE INDEX ON applied_operations (operation_time) WHERE operation_time IS NOT NULL;

      -- The time of the youngest operation that has been pruned.
      CREATE TABLE inbox_horizon (
        singleton boolean PRIMARY KEY DEFAULT true CHECK (singleton),
        pruned_through timestamptz
      );
      INSERT INTO inbox_horizon DEFAULT VALUES;

      -- What a process was handling. A row that outlives its process counts a death.
      CREATE TABLE inbox_suspects (name text PRIMARY KEY, process uuid NOT NULL, deaths int NOT NULL);

      CREATE TABLE dead_letters (
        id uuid PRIMARY KEY,
        digest text NOT NULL UNIQUE,
        status text NOT NULL DEFAULT 'open',
        reason text NOT NULL,
        error text NOT NULL,
        operation_id text,
        occurrence json NOT NULL,
        key bytea,
        value bytea,
        headers json NOT NULL,
        note text,
        created_at timestamptz NOT NULL DEFAULT now(),
        resolved_at timestamptz
      );
      CREATE INDEX ON dead_letters (status, id);
      CREATE INDEX ON dead_letters (status, reason, id);
      CREATE INDEX ON dead_letters (operation_id)`);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query(
      'DROP TABLE dead_letters, inbox_suspects, inbox_horizon, applied_operations',
    );
  }
}

class WaitingMessages1799100000020 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      CREATE TABLE waiting_messages (
        id uuid PRIMARY KEY,
        position bigint GENERATED ALWAYS AS IDENTITY,
        digest text NOT NULL UNIQUE,
        event_type text NOT NULL,
        operation_id text NOT NULL,
        ordering_key text,
        due_at timestamptz,
        leases int NOT NULL DEFAULT 0,
        failures int NOT NULL,
        error text,
        failing_since timestamptz,
        occurrence json NOT NULL,
        key bytea,
        value bytea,
        headers json NOT NULL,
        created_at timestamptz NOT NULL DEFAULT now()
      );
      CREATE INDEX ON waiting_messages (ordering_key, position) WHERE ordering_key IS NOT NULL;
      CREATE INDEX ON waiting_messages (event_type, (failures > 0), due_at) WHERE due_at IS NOT NULL;
      CREATE INDEX ON waiting_messages (operation_id);

      UPDATE dead_letters SET reason = 'gap',
        error = 'The group''s offset left the log, so records may be lost. Republish them'
      WHERE value IS NULL AND headers::text = '[]' AND occurrence->>'at' IS NOT NULL`);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query(`
      DROP TABLE waiting_messages;
      UPDATE dead_letters SET reason = 'expired' WHERE reason = 'gap'`);
  }
}

/**
 * An ID is read with its UUIDs in lower case, without a header's quotes, and once if its header was
 * repeated. A claim that is stored under another spelling is copied to the one that is now read.
 */
class OneSpelling1799100000021 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(String.raw`
      CREATE FUNCTION pg_temp.lower_uuids(id text) RETURNS text LANGUAGE plpgsql AS $$
      DECLARE found text[];
      BEGIN
        FOR found IN SELECT regexp_matches(id, '\m[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\M', 'gi') LOOP
          id := replace(id, found[1], lower(found[1]));
        END LOOP;
        RETURN id;
      END $$;

      INSERT INTO applied_operations
      SELECT consumer_scope, id, intent_fingerprint, result_json, operation_time, applied_at
      FROM applied_operations, pg_temp.lower_uuids(CASE
        WHEN operation_time IS NULL THEN regexp_replace(operation_id, '^(.+?)(?:"?, ?"?\1)+$', '\1')
        ELSE regexp_replace(operation_id, '^"(.*)"$', '\1') END) AS id
      WHERE operation_id ~ '[A-F",]' AND id <> operation_id
      ORDER BY applied_at ON CONFLICT DO NOTHING;

      UPDATE dead_letters SET operation_id = pg_temp.lower_uuids(operation_id) WHERE operation_id ~ '[A-F]';
      DROP FUNCTION pg_temp.lower_uuids`);
  }

  /** The originals are still there. */
  async down(): Promise<void> {}
}

class ExpiredResults1799100000022 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(
      'ALTER TABLE applied_operations ADD result_expired boolean NOT NULL DEFAULT false',
    );
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('ALTER TABLE applied_operations DROP result_expired');
  }
}

export const inboxSchema: Schema = {
  entities: [AppliedOperation],
  migrations: [
    Inbox1798848000002,
    WaitingMessages1799100000020,
    OneSpelling1799100000021,
    ExpiredResults1799100000022,
  ],
};
