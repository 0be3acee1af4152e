import type { MigrationInterface, QueryRunner } from 'typeorm';

export class Provider1798848001000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      CREATE TABLE movements (
        id uuid PRIMARY KEY,
        kind text NOT NULL,
        amount bigint NOT NULL,
        currency text NOT NULL,
        reference text NOT NULL,
        charge_id uuid,
        created_at timestamptz NOT NULL
      );
      CREATE INDEX movements_by_reference ON movements (reference);

      CREATE TABLE idempotency_keys (
        key text PRIMARY KEY,
        request text,
        reference text,
        status int NOT NULL,
        body json NOT NULL,
        created_at timestamptz NOT NULL
      );

      CREATE TABLE tried_references (reference text PRIMARY KEY);
      CREATE TABLE control (settings jsonb NOT NULL);
      INSERT INTO control VALUES ('{}')`);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('DROP TABLE control, tried_references, idempotency_keys, movements');
  }
}
