import type { Schema } from '@app/database';
import type { MigrationInterface, QueryRunner } from 'typeorm';

export const TABLES = ['naive_orders', 'naive_outbox', 'naive_inbox', 'naive_ledger'];

class Naive1798848001000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      CREATE TABLE naive_orders (customer_id text NOT NULL, id text PRIMARY KEY);
      CREATE TABLE naive_outbox (
        customer_id text NOT NULL, event_id text PRIMARY KEY, sent boolean NOT NULL DEFAULT false);
      CREATE TABLE naive_inbox (customer_id text NOT NULL, event_id text PRIMARY KEY);
      CREATE TABLE naive_ledger (
        customer_id text NOT NULL, operation_id text NOT NULL, amount int NOT NULL)`);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query(`DROP TABLE ${TABLES.join(', ')}`);
  }
}

/** The wrong code has tables of its own, in the demo's database. */
export const naiveSchema: Schema = { entities: [], migrations: [Naive1798848001000] };
