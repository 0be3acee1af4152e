import type { ClientBase } from 'pg';

/** In milliseconds. 0 is no limit. */
export interface ServerTimeouts {
  lock_timeout?: number;
  statement_timeout?: number;
}

/**
 * What the driver and our SQL rely on, as SQL expressions. A server, database or role may have any
 * other default. The driver itself sets `client_encoding`.
 *
 * Two are left alone. `timezone` gives an app's `timestamp` columns their meaning, and ours are all
 * `timestamptz`. `default_transaction_read_only` is how an operator fences off a server.
 */
const SETTINGS = {
  datestyle: `'ISO'`,
  intervalstyle: `'postgres'`,
  bytea_output: `'hex'`,
  extra_float_digits: `'1'`,
  standard_conforming_strings: `'on'`,
  array_nulls: `'on'`,
  default_transaction_isolation: `'read committed'`,
  // A crash must not undo a commit. Every other value waits for the disk, and is kept.
  synchronous_commit: `replace(current_setting('synchronous_commit'), 'off', 'on')`,
  search_path: searchPath('NULL'),
};

/** The outbox is always in `public`. */
function searchPath(first: string): string {
  return `concat_ws(', ', ${first}, nullif(current_setting('search_path'), ''), 'public')`;
}

/** The schema in which the service has made its tables, or else the one in which it will. */
const HOME_SCHEMA = `quote_ident(coalesce(
  (SELECT nspname FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
   WHERE relname = 'migrations' AND relkind = 'r'
     AND (nspname = current_schema() OR pg_get_userbyid(relowner) = current_user)
   ORDER BY nspname = current_schema() DESC, pg_class.oid LIMIT 1),
  nullif(current_schema(), 'pg_catalog'), 'public'))`;

function select(settings: Record<string, string>, isLocal: boolean): string {
  const calls = Object.entries(settings).map(
    ([name, value]) => `set_config('${name}', ${value}, ${isLocal})`,
  );
  return `SELECT ${calls.join(', ')}`;
}

/** Sets them until the transaction ends. */
export const TRANSACTION_SETTINGS = select(SETTINGS, true);

/** Sets them until the connection ends. */
export function sessionSettings(timeouts: ServerTimeouts): string {
  const { lock_timeout = 0, statement_timeout = 0 } = timeouts;
  const limits = { lock_timeout: `'${lock_timeout}'`, statement_timeout: `'${statement_timeout}'` };
  return select({ ...SETTINGS, ...limits, search_path: searchPath(HOME_SCHEMA) }, false);
}

const configured = new WeakSet<ClientBase>();

/**
 * Sets up a new connection of our own pool, unless it leads to a pooler. A pooler greets a client
 * with a process ID of its own making, and may give each transaction another session.
 */
export async function configureSession(
  client: ClientBase & { processID?: number },
  timeouts: ServerTimeouts,
): Promise<void> {
  const sql = `${sessionSettings(timeouts)} WHERE pg_backend_pid() = $1`;
  if ((await client.query(sql, [client.processID])).rowCount) configured.add(client);
  // PgBouncer carries this one from session to session, so a bare repository reads times too.
  else await client.query(`SET datestyle = ${SETTINGS.datestyle}`);
}

/**
 * Whether a connection keeps our settings and prepared statements. Behind a pooler and on an app's
 * own data source it does not, so the settings travel with each `BEGIN`.
 */
export function ownsSession(client: ClientBase): boolean {
  return configured.has(client);
}
