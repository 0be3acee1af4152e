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

class LateOutcomes1799100002040 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      ALTER TABLE external_effects
        ADD undoes text,
        ADD state json,
        ADD sent boolean NOT NULL DEFAULT false,
        ADD news json NOT NULL DEFAULT '[]',
        ADD only_news boolean NOT NULL DEFAULT false,
        ADD accepted json,
        ADD surplus json NOT NULL DEFAULT '[]',
        ADD reversed json NOT NULL DEFAULT '[]',
        ADD decisions json NOT NULL DEFAULT '[]';
      DROP INDEX external_effects_due;
      CREATE INDEX external_effects_due ON external_effects (split_part(id, ':', 1), failing, due_at)
        WHERE due_at IS NOT NULL;
      CREATE INDEX external_effects_open ON external_effects (status, id)
        WHERE status IN ('unknown', 'accepted', 'review');

      CREATE TABLE provider_events (
        provider text,
        id text,
        effect_id text NOT NULL,
        received_at timestamptz NOT NULL DEFAULT now(),
        PRIMARY KEY (provider, id)
      );
      CREATE INDEX provider_events_by_age ON provider_events (received_at);
      CREATE TABLE provider_cursors (provider text PRIMARY KEY, cursor text)`);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query(`
      DROP TABLE provider_cursors, provider_events;
      DROP INDEX external_effects_due, external_effects_open;
      CREATE INDEX external_effects_due ON external_effects (failing, due_at) WHERE due_at IS NOT NULL;
      ALTER TABLE external_effects DROP undoes, DROP state, DROP sent, DROP news, DROP only_news,
        DROP accepted, DROP surplus, DROP reversed, DROP decisions`);
  }
}

/** It is empty while the provider stores every call's reference. */
class ReceiptsById1799100003040 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      CREATE INDEX external_effects_by_receipt ON external_effects ((receipt->>'id'))
        WHERE receipt IS NOT NULL AND receipt->>'reference' IS NULL`);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('DROP INDEX external_effects_by_receipt');
  }
}

class EarlyEvents1799100004040 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      ALTER TABLE provider_events ADD early json;
      CREATE INDEX provider_events_early ON provider_events (effect_id) WHERE early IS NOT NULL`);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('ALTER TABLE provider_events DROP early');
  }
}

export const effectsSchema: Schema = {
  entities: [Effect],
  migrations: [
    Effects1798848000004,
    EffectFencing1799100000040,
    LateOutcomes1799100002040,
    ReceiptsById1799100003040,
    EarlyEvents1799100004040,
  ],
};
