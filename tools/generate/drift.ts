import { createDataSource, DatabaseSettings, migrate, type Schema } from '@app/database';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../stack/paths.js';

export interface Statement {
  query: string;
  parameters?: unknown;
}

export interface Drift {
  up: Statement[];
  down: Statement[];
}

function schemasFile(app: string): string {
  return join(ROOT, 'apps', app, 'src/schemas.ts');
}

export function appsWithDatabase(): string[] {
  return readdirSync(join(ROOT, 'apps')).filter((app) => existsSync(schemasFile(app)));
}

export async function schemasOf(app: string): Promise<Schema[]> {
  return ((await import(schemasFile(app))) as { schemas: Schema[] }).schemas;
}

/**
 * Migrates an empty database, and returns the SQL that the entities still ask for. The libraries'
 * entities are left out by `synchronize: false`: their tables need SQL that TypeORM cannot write.
 */
export async function driftOf(schemas: Schema[], emptyDatabaseUrl: string): Promise<Drift> {
  const config = new DatabaseSettings({ DATABASE_URL: emptyDatabaseUrl });
  await migrate(config, schemas);
  const source = await createDataSource(config, schemas, {}).initialize();
  try {
    const { upQueries, downQueries } = await source.driver.createSchemaBuilder().log();
    return { up: upQueries, down: downQueries.toReversed() };
  } finally {
    await source.destroy();
  }
}
