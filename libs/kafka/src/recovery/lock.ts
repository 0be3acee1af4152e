import type { Database } from '@app/database';
import pg from 'pg';
import type { PostgresDriver } from 'typeorm/driver/postgres/PostgresDriver.js';

/**
 * Lets one replica recover at a time. The lock has a connection of its own, so the pool stays
 * free. Its transaction writes nothing, or Debezium could not make its slot until it ended.
 * @param work Calls `keepLock` now and then. A replica that has frozen loses the lock.
 */
export async function asOnlyReplica(
  { source }: Database,
  work: (keepLock: () => Promise<unknown>) => Promise<void>,
): Promise<void> {
  const pool = (source.driver as PostgresDriver).master as pg.Pool;
  const client = new pg.Client(pool.options).on('error', () => {});
  await client.connect();
  try {
    await client.query(`BEGIN; SET LOCAL idle_in_transaction_session_timeout = '2min'`);
    const { rowCount } = await client.query(
      `SELECT WHERE pg_try_advisory_xact_lock(hashtext('recovery'))`,
    );
    if (!rowCount) throw new Error('Another replica is recovering it');
    await work(() => client.query('SELECT'));
  } finally {
    await client.end();
  }
}
