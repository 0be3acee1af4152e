import type { MigrationInterface, QueryRunner } from 'typeorm';

export class OrderLateOutcomes1799100002100 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      ALTER TABLE orders
        ADD next_action json, ADD decline_reason text, ADD at_provider boolean NOT NULL DEFAULT false`);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query(
      'ALTER TABLE orders DROP next_action, DROP decline_reason, DROP at_provider',
    );
  }
}
