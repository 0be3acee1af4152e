import { Database, toPage } from '@app/database';
import { timestamp, type Page, type PageQuery } from '@app/service';
import { Injectable } from '@nestjs/common';
import { uuidv7 } from 'uuidv7';
import { z } from 'zod';

export const RecoveryView = z.object({
  id: z.string(),
  detectedAt: timestamp,
  finishedAt: timestamp.nullable(),
  recovered: z.int().meta({ description: 'Events of its own that the service had forgotten' }),
  obstacle: z.string().nullable().meta({ description: 'What it could not recover' }),
  reason: z.string().nullable().meta({ description: 'Why an operator let it go on regardless' }),
});
export type RecoveryView = z.output<typeof RecoveryView>;

const COLUMNS = `id, detected_at AS "detectedAt", finished_at AS "finishedAt", recovered, obstacle, reason`;
const IS_OPEN = 'finished_at IS NULL';

/** The record of each recovery. While one is open, every replica refuses to write. */
@Injectable()
export class Recoveries {
  constructor(private readonly database: Database) {}

  async open(): Promise<void> {
    await this.database.query('INSERT INTO recoveries (id) VALUES ($1) ON CONFLICT DO NOTHING', [
      uuidv7(),
    ]);
  }

  async count(recovered: number): Promise<void> {
    await this.database.query(`UPDATE recoveries SET recovered = recovered + $1 WHERE ${IS_OPEN}`, [
      recovered,
    ]);
  }

  /** Records an obstacle, and throws unless an operator has decided to go on. */
  async meet(obstacle: string): Promise<void> {
    const [row] = await this.database.query<RecoveryView>(
      `UPDATE recoveries SET obstacle = $1 WHERE ${IS_OPEN} RETURNING reason`,
      [obstacle],
    );
    if (!row?.reason)
      throw new Error(`${obstacle}. To go on without it, POST /ops/recoveries/accept`);
  }

  /** @returns nothing unless a recovery is waiting at an obstacle. */
  async accept(reason: string): Promise<RecoveryView | undefined> {
    const [row] = await this.database.query<RecoveryView>(
      `UPDATE recoveries SET reason = $1 WHERE ${IS_OPEN} AND obstacle IS NOT NULL RETURNING ${COLUMNS}`,
      [reason],
    );
    return row;
  }

  async finish(): Promise<void> {
    await this.database.query(
      `UPDATE recoveries SET finished_at = clock_timestamp() WHERE ${IS_OPEN}`,
    );
  }

  async list({ cursor, limit }: PageQuery): Promise<Page<RecoveryView>> {
    const rows = await this.database.query<RecoveryView>(
      `SELECT ${COLUMNS} FROM recoveries WHERE $1::uuid IS NULL OR id < $1 ORDER BY id DESC LIMIT $2`,
      [cursor, limit + 1],
    );
    return toPage(rows, limit);
  }
}
