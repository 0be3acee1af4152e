import { readFileSync } from 'node:fs';
import { runSql } from '../../tools/stack/clients.js';

const PASSWORD = 'change-me';

/**
 * Runs the SQL of docs/production.md as a managed Postgres lets an administrator run it: with
 * CREATEROLE and CREATEDB, and nothing else. Returns the service's URL.
 */
export async function setUpByTheGuide(superuser: string, name: string, cdcPassword = PASSWORD) {
  const urlOf = (username, pathname) =>
    Object.assign(new URL(superuser), { username, password: PASSWORD, pathname }).href;
  const administrator = `${name}_admin`;
  await runSql(
    superuser,
    `CREATE ROLE "${administrator}" LOGIN CREATEROLE CREATEDB PASSWORD '${PASSWORD}'`,
  );
  await runSql(superuser, `GRANT CONNECT ON DATABASE postgres TO "${administrator}"`);

  const guide = /```sql\s([^`]+)/.exec(readFileSync('docs/production.md', 'utf8'))![1]!;
  const script = guide.replaceAll('orders', name).replace('change-me-too', cdcPassword);
  for (const statement of script.split(';'))
    await runSql(urlOf(administrator, 'postgres'), statement);
  // Each provider has its own way to grant this one.
  await runSql(superuser, `ALTER ROLE "${name}_cdc" REPLICATION`);
  return urlOf(name, name);
}
