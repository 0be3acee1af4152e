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
  obstacle: z.string().nullable().meta({ description: 'The last thing that it could not recover' }),
  reason: z.string().nullable().meta({ description: 'Why an operator let it go on regardless' }),
  decisions: z.record(z.string(), z.object({ obstacle: z.string(), reason: z.string() })),
});
export type RecoveryView = z.output<typeof RecoveryView>;

const COLUMNS = `id, detected_at AS "detectedAt", finished_at AS "finishedAt", recovered, obstacle, reason, decisions`;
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

  /** Records an obstacle, and throws, unless an operator has accepted one of its kind. */
  async meet(kind: string, obstacle: string): Promise<void> {
    const undecided = await this.database.query(
      `UPDATE recoveries SET obstacle_kind = $1, obstacle = $2, reason = NULL
       WHERE ${IS_OPEN} AND decisions->$1 IS NULL RETURNING 1`,
      [kind, obstacle],
    );
    if (undecided.length === 0) return;
    throw new Error(`${obstacle}. To go on without it, POST /ops/recoveries/accept`);
  }

  /** @returns nothing unless a recovery is waiting at an obstacle. */
  async accept(reason: string): Promise<RecoveryView | undefined> {
    const [row] = await this.database.query<RecoveryView>(
      `UPDATE recoveries SET reason = $1,
         decisions = decisions || jsonb_build_object(obstacle_kind, jsonb_build_object('obstacle', obstacle, 'reason', $1::text))
       WHERE ${IS_OPEN} AND obstacle IS NOT NULL RETURNING ${COLUMNS}`,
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
