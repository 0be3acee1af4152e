import type { Schema } from '@app/database';
import type { MigrationInterface, QueryRunner } from 'typeorm';
import { Effect } from './effect.entity.js';

class Effects1798848000004 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      CREATE TABLE external_effects (
        id text PRIMARY KEY,
        operation_id text NOT NULL,
        request json NOT NULL,
        status text NOT NULL,
        goal text NOT NULL DEFAULT 'perform',
        steered_at timestamptz,
        generation int NOT NULL DEFAULT 0,
        authorised_at timestamptz NOT NULL,
        sealed boolean NOT NULL DEFAULT false,
        lag_ms int NOT NULL DEFAULT 0,
        due_at timestamptz DEFAULT now(),
        version int NOT NULL DEFAULT 0,
        receipt json,
        attempts json NOT NULL DEFAULT '[]',
        traceparent text
      );
      CREATE INDEX ON external_effects (due_at) WHERE due_at IS NOT NULL`);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('DROP TABLE external_effects');
  }
}

class EffectFencing1799100000040 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      ALTER TABLE external_effects
        ADD fencing_token uuid,
        ADD failing boolean NOT NULL DEFAULT false,
        ADD chosen_receipt_id text;
      CREATE INDEX external_effects_due ON external_effects (failing, due_at) WHERE due_at IS NOT NULL;
      DROP INDEX external_effects_due_at_idx`);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query(`
      ALTER TABLE external_effects DROP fencing_token, DROP failing, DROP chosen_receipt_id;
      CREATE INDEX ON external_effects (due_at) WHERE due_at IS NOT NULL`);
  }
}

export const effectsSchema: Schema = {
  entities: [Effect],
  migrations: [Effects1798848000004, EffectFencing1799100000040],
};
