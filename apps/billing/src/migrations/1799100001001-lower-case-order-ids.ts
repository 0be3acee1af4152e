import type { MigrationInterface, QueryRunner } from 'typeorm';

/** An order's UUID is read in lower case. If an order is stored in both cases, both rows stay. */
export class LowerCaseOrderIds1799100001001 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(String.raw`
      UPDATE payments SET order_id = lowered FROM (
        SELECT DISTINCT ON (lowered) id, lowered
        FROM payments, substring(order_id FROM '(?i)\m[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\M') AS found,
          replace(order_id, found, lower(found)) AS lowered
        WHERE order_id ~ '[A-F]' AND lowered <> order_id
          AND NOT EXISTS (SELECT FROM payments AS other WHERE other.order_id = lowered)
        ORDER BY lowered, id) AS changed
      WHERE payments.id = changed.id`);
  }

  /** The provider's reference is stored with the effect, and has not changed. */
  async down(): Promise<void> {}
}
