import { positive, SECOND, settings } from '@app/service';
import { Logger } from '@nestjs/common';
import { DataSource, DefaultNamingStrategy, type MigrationInterface } from 'typeorm';
import { snakeCase } from 'typeorm/util/StringUtils.js';
import { z } from 'zod';

export class DatabaseSettings extends settings({
  DATABASE_URL: z.url({ protocol: /^postgres(ql)?$/ }),
  DATABASE_POOL_SIZE: positive(10),
}) {}

/** The tables of one library or app. Bundling defeats file globs, so they are listed. */
export interface Schema {
  entities: (new () => object)[];
  migrations: (new () => MigrationInterface)[];
}

/** Each is longer than the one before, so that the most telling error is the one raised. */
const TIMEOUTS = {
  lock_timeout: 2 * SECOND,
  statement_timeout: 4 * SECOND,
  /** On the client, for a server that has stopped answering. */
  query_timeout: 5 * SECOND,
  /** Frees the locks of a frozen replica or a handler that hangs. */
  idle_in_transaction_session_timeout: 8 * SECOND,
};

class SnakeCaseColumns extends DefaultNamingStrategy {
  override columnName(property: string, custom: string | undefined): string {
    return custom ?? snakeCase(property);
  }
}

export function createDataSource(
  { DATABASE_URL, DATABASE_POOL_SIZE }: DatabaseSettings,
  schemas: Schema[],
  timeouts: Partial<typeof TIMEOUTS> = TIMEOUTS,
): DataSource {
  return new DataSource({
    type: 'postgres',
    url: DATABASE_URL,
    entities: schemas.flatMap(({ entities }) => entities),
    migrations: schemas.flatMap(({ migrations }) => migrations),
    namingStrategy: new SnakeCaseColumns(),
    installExtensions: false,
    uuidExtension: 'pgcrypto',
    poolSize: DATABASE_POOL_SIZE,
    connectTimeoutMS: 3 * SECOND,
    poolErrorHandler: (error: Error) => Logger.warn(error.message, 'Database'),
    extra: { ...timeouts, pipeline: true, keepAlive: true, idleTimeoutMillis: 60 * SECOND },
  });
}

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
