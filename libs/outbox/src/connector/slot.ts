import { Database } from '@app/database';
import { liveGauge } from '@app/service';
import { Injectable } from '@nestjs/common';
import { Names } from './names.js';

export interface SlotState {
  /** The server process that streams to Debezium, if one does. */
  streamer: number | null;
  /** How far Kafka has acknowledged, and how far the database has written, in bytes of WAL. */
  confirmed: string | null;
  written: string;
  /** Every outbox row that is older than this has committed, or never will. */
  settledBefore: Date;
}

/**
 * Whether the connector has passed every row that had committed at an earlier look. The stream
 * must be the same: a new slot starts out confirmed, before its snapshot has been published.
 */
export function hasPublished(then: SlotState, now: SlotState): boolean {
  const sameStream = now.streamer !== null && now.streamer === then.streamer;
  return sameStream && BigInt(now.confirmed ?? 0) > BigInt(then.written);
}

/** The replication slot through which Debezium reads this database. */
@Injectable()
export class Slot {
  constructor(
    private readonly database: Database,
    private readonly names: Names,
  ) {
    liveGauge('outbox_slot_lag_bytes', 'WAL that the connector has not confirmed', [], async () => {
      const slot = await this.read();
      return slot?.confirmed ? [{ value: Number(slot.written) - Number(slot.confirmed) }] : [];
    });
  }

  async read(): Promise<SlotState | undefined> {
    const [slot] = await this.database.query<SlotState>(
      `
      SELECT active_pid AS streamer, confirmed_flush_lsn - '0/0' AS confirmed,
        pg_current_wal_insert_lsn() - '0/0' AS written,
        (SELECT min(xact_start) FROM pg_stat_activity
          WHERE datname = current_database() AND usename = current_user) AS "settledBefore"
      FROM pg_replication_slots
      WHERE slot_name = $1 AND wal_status IS DISTINCT FROM 'lost'`,
      [this.names.slot],
    );
    return slot;
  }
}
