import type { Schema } from '@app/database';
import { Column, Entity, PrimaryColumn, type MigrationInterface, type QueryRunner } from 'typeorm';

@Entity('applied_operations', { synchronize: false })
export class AppliedOperation {
  @PrimaryColumn('text') operationId!: string;
  @PrimaryColumn('text') consumerScope!: string;
  @Column('text') intentFingerprint!: string;
  @Column('json', { nullable: true }) resultJson!: unknown;
  /** What pruning goes by. An operation without one is kept for good. */
  @Column('timestamptz', { nullable: true }) operationTime!: Date | null;
  @Column('timestamptz') appliedAt!: Date;
}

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

export const inboxSchema: Schema = {
  entities: [AppliedOperation],
  migrations: [Inbox1798848000002],
};
