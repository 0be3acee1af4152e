import { randomBytes } from 'node:crypto';
import { inject } from 'vitest';
import { runSql } from '../../tools/stack/clients.js';

/** The URL of a new, empty database. */
export async function emptyDatabase() {
  const url = new URL(inject('postgres'));
  const name = `test_${randomBytes(6).toString('hex')}`;
  await runSql(url.href, `CREATE DATABASE ${name}`);
  url.pathname = name;
  return url.href;
}

/** Defaults that differ from Postgres's own in every way that could matter. */
export const ODD_DEFAULTS = {
  datestyle: 'SQL, DMY',
  intervalstyle: 'sql_standard',
  timezone: 'Pacific/Chatham',
  bytea_output: 'escape',
  extra_float_digits: '-10',
  standard_conforming_strings: 'off',
  array_nulls: 'off',
  client_encoding: 'LATIN1',
  default_transaction_isolation: 'serializable',
  synchronous_commit: 'off',
  search_path: 'nowhere',
};

/** Changes the defaults of a URL's database. */
export async function setDefaults(url, defaults: object) {
  const name = new URL(url).pathname.slice(1);
  const changes = Object.entries(defaults).map(
    ([setting, value]) => `ALTER DATABASE "${name}" SET ${setting} = '${value}';`,
  );
  await runSql(url, changes.join(''));
}
