import type { MigrationInterface, QueryRunner } from 'typeorm';

export class ResolutionCharge1799100001000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query('ALTER TABLE resolutions ADD charge_id text');
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('ALTER TABLE resolutions DROP charge_id');
  }
}
