import type { MigrationInterface, QueryRunner } from 'typeorm';

export class Billing1798848001000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      CREATE TABLE payments (
        id uuid PRIMARY KEY,
        order_id text NOT NULL CONSTRAINT one_payment_per_order UNIQUE,
        operation_id text NOT NULL,
        customer_id text NOT NULL,
        amount bigint NOT NULL,
        currency text NOT NULL,
        status text NOT NULL,
        created_at timestamptz NOT NULL DEFAULT now()
      );
      CREATE INDEX payments_by_status ON payments (status, id) WHERE status <> 'succeeded';

      CREATE TABLE ledger_entries (
        id bigserial PRIMARY KEY,
        customer_id text NOT NULL,
        order_id text NOT NULL,
        currency text NOT NULL,
        invoiced bigint NOT NULL,
        paid bigint NOT NULL,
        created_at timestamptz NOT NULL DEFAULT now()
      );
      CREATE INDEX ledger_by_customer ON ledger_entries (customer_id);

      CREATE TABLE resolutions (
        payment_id uuid,
        operation_id uuid,
        action text NOT NULL,
        reason text NOT NULL,
        created_at timestamptz NOT NULL,
        PRIMARY KEY (payment_id, operation_id)
      )`);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('DROP TABLE resolutions, ledger_entries, payments');
  }
}
