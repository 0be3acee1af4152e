import { Database } from '@app/database';
import { DeadLettersService, NonRetryableError } from '@app/inbox';
import { Injectable } from '@nestjs/common';
import { Topics, type Extent, type Position } from '../admin/topics.js';
import { hasGoneBack } from '../recovery/identity.js';

export type Partition = Pick<Position, 'topic' | 'partition'>;

export function nameOf({ topic, partition }: Partition): string {
  return `${topic}/${partition}`;
}

export function offsetIn(positions: Position[], partition: Partition): number | undefined {
  const found = positions.find((each) => nameOf(each) === nameOf(partition));
  return found && Number(found.offset);
}

/** Whether the log still holds everything from this offset on. */
export function reaches({ low, high }: Pick<Extent, 'low' | 'high'>, offset: number): boolean {
  return offset >= low && offset <= high;
}

/**
 * How far the consumer has come. It is kept in the service's own database as well as in Kafka,
 * so a database that goes back in time takes it along, and the gap is read again.
 */
@Injectable()
export class Positions {
  constructor(
    private readonly database: Database,
    private readonly topics: Topics,
    private readonly letters: DeadLettersService,
  ) {}

  /** Where to begin: at the earliest of the stored position, the group's offset and a rewind. */
  async starts(partitions: Partition[]): Promise<Position[]> {
    const [stored, rewinds, wentBack] = await this.database.transaction(() =>
      Promise.all([this.stored(), this.rewinds(), hasGoneBack(this.database)]),
    );
    const wanted = new Set(partitions.map(nameOf));
    const extents = (await this.topics.extents()).filter((each) => wanted.has(nameOf(each)));
    const starts = extents.map(async (extent): Promise<Position> => {
      const { topic, partition, low, group } = extent;
      // With no stored position, the group's offset counts only if the database has never gone back.
      const own = offsetIn(stored, extent) ?? (wentBack ? low : Math.max(group, low));
      if (!reaches(extent, own)) await this.reportGap(extent);
      const earliest = Math.min(
        reaches(extent, own) ? own : low,
        group,
        offsetIn(rewinds, extent) ?? own,
      );
      return { topic, partition, offset: String(Math.max(earliest, low)) };
    });
    return Promise.all(starts);
  }

  stored(): Promise<Position[]> {
    return this.database.query<Position>('SELECT * FROM consumer_positions');
  }

  /** @param signal Aborts if the database may have lost the work that these positions stand for. */
  async store(positions: Position[], signal: AbortSignal): Promise<void> {
    await this.database.transaction(async (tx) => {
      signal.throwIfAborted();
      await tx.query(
        `INSERT INTO consumer_positions
         SELECT * FROM json_populate_recordset(NULL::consumer_positions, $1) ORDER BY topic, partition
         ON CONFLICT (topic, partition) DO UPDATE SET "offset" = excluded."offset"`,
        [JSON.stringify(positions)],
      );
    });
  }

  /** A dead letter makes it visible. */
  reportGap({ topic, partition }: Partition): Promise<void> {
    const error = "The group's offset left the log, so records may be lost. Republish them";
    const occurrence = { topic, partition, at: new Date().toISOString() };
    return this.letters.park(
      { occurrence, key: null, value: null, headers: [] },
      new NonRetryableError(error, { reason: 'gap' }),
    );
  }

  /** A rewind waits in the database for whichever replica owns the partition. */
  async requestRewind(positions: Position[]): Promise<void> {
    await this.database.query(
      `INSERT INTO consumer_rewinds SELECT * FROM json_populate_recordset(NULL::consumer_rewinds, $1)
       ON CONFLICT (topic, partition) DO UPDATE SET "offset" = least(consumer_rewinds."offset", excluded."offset")`,
      [JSON.stringify(positions)],
    );
  }

  rewinds(): Promise<Position[]> {
    return this.database.query<Position>('SELECT * FROM consumer_rewinds');
  }

  async finishRewind({ topic, partition, offset }: Position): Promise<void> {
    await this.database.query(
      'DELETE FROM consumer_rewinds WHERE (topic, partition, "offset") = ($1, $2, $3)',
      [topic, partition, offset],
    );
  }
}
