import type { Database } from './database.js';

/** Small enough that a batch never holds up live work. */
const BATCH_SIZE = 1000;

/** Repeats a statement that deletes up to `$1` rows, and returns each, until few are left. */
export async function prune(database: Database, sql: string, parameters: unknown[]): Promise<void> {
  let deleted: unknown[];
  do deleted = await database.query(sql, [BATCH_SIZE, ...parameters]);
  while (deleted.length === BATCH_SIZE);
}
