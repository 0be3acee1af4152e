import type { MigrationInterface, QueryRunner } from 'typeorm';

export class ProviderLateOutcomes1799100002100 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      ALTER TABLE movements
        ADD status text NOT NULL DEFAULT 'succeeded', ADD tag text, ADD failure_reason text;
      CREATE TABLE events (
        id uuid PRIMARY KEY,
        type text NOT NULL,
        reference text NOT NULL,
        data json NOT NULL
      );
      CREATE INDEX events_by_reference ON events (reference)`);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query(`
      DROP TABLE events;
      DELETE FROM movements WHERE status <> 'succeeded';
      ALTER TABLE movements DROP status, DROP tag, DROP failure_reason`);
  }
}
