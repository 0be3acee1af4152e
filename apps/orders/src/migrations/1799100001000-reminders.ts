import type { MigrationInterface, QueryRunner } from 'typeorm';

export class Reminders1799100001000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      ALTER TABLE orders
        ADD cancelled_at timestamptz, ADD remind_at timestamptz, ADD reminders int NOT NULL DEFAULT 0;
      UPDATE orders
      SET remind_at = now() + interval '30 s', cancelled_at = CASE WHEN status = 'cancelling' THEN now() END
      WHERE status IN ('pending', 'cancelling');
      CREATE INDEX orders_to_remind ON orders (remind_at) WHERE remind_at IS NOT NULL`);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('ALTER TABLE orders DROP cancelled_at, DROP remind_at, DROP reminders');
  }
}
