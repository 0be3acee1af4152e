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
