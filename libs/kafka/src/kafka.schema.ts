import type { Schema } from '@app/database';
import type { MigrationInterface, QueryRunner } from 'typeorm';

class Rewinds1798848000003 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`CREATE TABLE consumer_rewinds (
      topic text, partition int, "offset" bigint NOT NULL, PRIMARY KEY (topic, partition))`);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('DROP TABLE consumer_rewinds');
  }
}

class Recovery1799100000030 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      -- The next offset to read. A restore takes it back, together with the work.
      CREATE TABLE consumer_positions (
        topic text, partition int, "offset" bigint NOT NULL, PRIMARY KEY (topic, partition));

      -- The database, as it was when the service last knew it to be whole.
      CREATE TABLE database_identity (
        singleton boolean PRIMARY KEY DEFAULT true CHECK (singleton),
        name text,
        identity text,
        incarnation text
      );
      INSERT INTO database_identity DEFAULT VALUES;

      CREATE TABLE recoveries (
        id uuid PRIMARY KEY,
        detected_at timestamptz NOT NULL DEFAULT now(),
        finished_at timestamptz,
        recovered int NOT NULL DEFAULT 0,
        obstacle text,
        obstacle_kind text,
        reason text,
        decisions jsonb NOT NULL DEFAULT '{}' -- By kind of obstacle.
      );
      CREATE UNIQUE INDEX one_open_recovery ON recoveries ((true)) WHERE finished_at IS NULL`);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('DROP TABLE recoveries, database_identity, consumer_positions');
  }
}

export const kafkaSchema: Schema = {
  entities: [],
  migrations: [Rewinds1798848000003, Recovery1799100000030],
};
