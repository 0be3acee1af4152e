import { randomUUID } from 'node:crypto';
import { postgresUrl, runSql } from './clients.js';
import { runTool, serverPath } from './postgres-tools.js';
import type { Stack } from './stack.js';
import { waitUntil } from './wait.js';

export interface Dump {
  /**
   * Drops the database with its slot, and restores it. Its clients may be left running.
   * @param keptOut The roles that cannot connect meanwhile: by default, the service's and the connector's.
   */
  restore(keptOut?: string[]): Promise<void>;
}

/** Takes a `pg_dump` of a service's database. */
export async function dump(stack: Stack, database: string): Promise<Dump> {
  const file = serverPath(stack, `${database}-${randomUUID()}.dump`);
  const source = postgresUrl(stack, database);
  await runTool(stack, 'pg_dump', '--format=custom', '--compress=0', `--file=${file}`, source);
  return {
    restore: (keptOut = [database, `${database}_cdc`]) => restore(stack, database, file, keptOut),
  };
}

async function restore(
  stack: Stack,
  database: string,
  file: string,
  keptOut: string[],
): Promise<void> {
  const server = postgresUrl(stack);
  const limitConnections = (limit: number): Promise<unknown> =>
    runSql(
      server,
      keptOut.map((role) => `ALTER ROLE "${role}" CONNECTION LIMIT ${limit};`).join(''),
    );
  // pg_restore adds the rows, keys and publication one after another.
  await limitConnections(0);
  try {
    await waitUntil(`${database} is dropped`, () => drop(server, database));
    await runTool(stack, 'pg_restore', '--create', '--exit-on-error', `--dbname=${server}`, file);
  } finally {
    await limitConnections(-1);
  }
}

/** FORCE ends every session but that of an active slot, which makes the drop fail. */
async function drop(server: string, database: string): Promise<true> {
  await runSql(
    server,
    'SELECT pg_terminate_backend(active_pid, 1000) FROM pg_replication_slots WHERE database = $1',
    [database],
  );
  await runSql(server, `DROP DATABASE IF EXISTS "${database}" WITH (FORCE)`);
  return true;
}
