import type { MigrationInterface, QueryRunner } from 'typeorm';

export class Wallets1799200000000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      CREATE TABLE "top_up" (
        "id" uuid PRIMARY KEY,
        "userId" text NOT NULL,
        "amount" integer NOT NULL
      );
      CREATE TABLE "wallet" (
        "userId" text PRIMARY KEY,
        "balance" integer NOT NULL DEFAULT 0
      )`);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('DROP TABLE "wallet", "top_up"');
  }
}
