import type { Database } from '@app/database';

/** A restore from a dump makes the database, or at least its tables, anew. */
const OBJECTS = `(SELECT oid FROM pg_database WHERE datname = current_database()),
  to_regclass('database_identity')::oid`;

/**
 * Cheap enough for each transaction: a table's path names both it and its database. It also changes
 * with an ordinary restart.
 */
export const INCARNATION = `concat_ws(' ', pg_relation_filepath(to_regclass('database_identity')),
  extract(epoch FROM pg_postmaster_start_time()))`;

/** A failover, or a recovery to a point in time, begins a new timeline. A restart changes nothing. */
const IDENTITY = `concat_ws(' ', ${OBJECTS}, (SELECT system_identifier FROM pg_control_system()),
  left(pg_walfile_name(pg_current_wal_lsn()), 8))`;

export interface Inspection {
  incarnation: string;
  /** `restarted` may hide a disk that was put back from a snapshot, which nothing here shows. */
  state: 'unchanged' | 'restarted' | 'replaced';
  /** The `ce_source` of this service's events, now and before a restore under another name. */
  sources: string[];
}

/** Compares the database with what it was when the service last knew it to be whole. */
export async function inspect(database: Database): Promise<Inspection> {
  const [row] = await database.query<Inspection>(
    `SELECT ${INCARNATION} AS incarnation, ARRAY['/' || current_database(), '/' || name] AS sources,
       CASE WHEN identity <> ${IDENTITY} OR EXISTS (SELECT FROM recoveries WHERE finished_at IS NULL) THEN 'replaced'
            WHEN incarnation = ${INCARNATION} THEN 'unchanged' ELSE 'restarted' END AS state
     FROM database_identity`,
  );
  if (!row) throw new Error('A restore is still running');
  return row;
}

/** A dump brings the rows first, then the primary keys, and then indexes such as this one. */
export async function assertRestoreHasEnded(database: Database): Promise<void> {
  const running = await database.query(
    `SELECT WHERE to_regclass('one_open_recovery') IS NULL OR EXISTS (
       SELECT FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'pg_restore')`,
  );
  if (running.length > 0) throw new Error('A restore is still running');
}

/** Notes that the database is whole, unless it has changed again since the inspection. */
export async function markWhole(database: Database, { incarnation }: Inspection): Promise<void> {
  const marked = await database.query(
    `UPDATE database_identity SET name = current_database(), identity = ${IDENTITY}, incarnation = $1
     WHERE ${INCARNATION} = $1 RETURNING 1`,
    [incarnation],
  );
  if (marked.length === 0) throw new Error('The database has changed again');
}

/** So that even a backup from before the first check against Kafka is recognised. */
export async function noteIdentity(database: Database): Promise<void> {
  await database.query(
    `UPDATE database_identity SET name = current_database(), identity = ${IDENTITY} WHERE identity IS NULL`,
  );
}

/** Whether the database has ever needed a recovery. It throws until the first check has answered. */
export async function hasGoneBack(database: Database): Promise<boolean> {
  const [row] = await database.query<{ recovered: boolean }>(
    'SELECT EXISTS (SELECT FROM recoveries) AS recovered FROM database_identity WHERE incarnation IS NOT NULL',
  );
  if (!row) throw new Error('The database has not been checked against Kafka yet');
  return row.recovered;
}
