import { Database, type Schema } from '@app/database';
import { Injectable } from '@nestjs/common';
import type { MigrationInterface, QueryRunner } from 'typeorm';
import type { Position } from './topics.js';

/** A rewind waits in the database for whichever replica owns the partition. */
@Injectable()
export class Rewinds {
  constructor(private readonly database: Database) {}

  async request(positions: Position[]): Promise<void> {
    await this.database.query(
      `INSERT INTO consumer_rewinds SELECT * FROM json_populate_recordset(NULL::consumer_rewinds, $1)
       ON CONFLICT (topic, partition) DO UPDATE SET "offset" = least(consumer_rewinds."offset", excluded."offset")`,
      [JSON.stringify(positions)],
    );
  }

  pending(): Promise<Position[]> {
    return this.database.query<Position>('SELECT * FROM consumer_rewinds');
  }

  async done({ topic, partition, offset }: Position): Promise<void> {
    await this.database.query(
      'DELETE FROM consumer_rewinds WHERE (topic, partition, "offset") = ($1, $2, $3)',
      [topic, partition, offset],
    );
  }
}

class Rewinds1798848000003 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`CREATE TABLE consumer_rewinds (
      topic text, partition int, "offset" bigint NOT NULL, PRIMARY KEY (topic, partition))`);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('DROP TABLE consumer_rewinds');
  }
}

export const kafkaSchema: Schema = { entities: [], migrations: [Rewinds1798848000003] };
