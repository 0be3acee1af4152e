import { BadConfiguration } from '@app/service';
import { MigrationExecutor } from 'typeorm';
import { createDataSource, type DatabaseSettings, type Schema } from './data-source.js';
import type { Database } from './database.js';

/** TypeORM takes no lock, so replicas that start together would each run the migrations. */
export async function migrate(config: DatabaseSettings, schemas: Schema[]): Promise<void> {
  const source = createDataSource(
    { DATABASE_URL: config.DATABASE_URL, DATABASE_POOL_SIZE: 2 },
    schemas,
    {},
  );
  await source.initialize();
  try {
    await source.createQueryRunner().query(`SELECT pg_advisory_lock(hashtext('migrations'))`);
    await source.runMigrations({ transaction: 'all' });
  } finally {
    await source.destroy();
  }
}

/** Refuses to start a library whose tables the data source does not have. */
export async function assertMigrated(
  { source }: Database,
  name: string,
  { entities, migrations }: Schema,
): Promise<void> {
  const applied = await new MigrationExecutor(source).getExecutedMigrations();
  const missing =
    entities.find((entity) => !source.hasMetadata(entity)) ??
    migrations.find((migration) => !applied.some((each) => each.name === migration.name));
  if (!missing) return;
  throw new BadConfiguration(
    `The data source lacks ${missing.name}. Give it the entities and migrations of ${name}, and run the migrations`,
  );
}
