import type { MigrationInterface, QueryRunner } from 'typeorm';

export class Orders1798848001000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      CREATE TYPE order_status AS ENUM ('pending', 'declined', 'paid', 'cancelling', 'cancelled');
      CREATE TABLE orders (
        id uuid PRIMARY KEY,
        operation_id uuid NOT NULL,
        status order_status NOT NULL,
        total bigint NOT NULL,
        currency text NOT NULL,
        customer_id text NOT NULL,
        payment_method text NOT NULL,
        items json NOT NULL,
        created_at timestamptz NOT NULL
      );
      CREATE INDEX orders_by_customer ON orders (customer_id, id);
      CREATE INDEX orders_by_status ON orders (status, id) WHERE status <> 'paid'`);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('DROP TABLE orders; DROP TYPE order_status');
  }
}
