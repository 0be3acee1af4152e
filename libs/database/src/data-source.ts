import { messageOf, positive, SECOND, settings } from '@app/service';
import { Logger } from '@nestjs/common';
import type { ClientBase } from 'pg';
import { DataSource, DefaultNamingStrategy, TypeORMError, type MigrationInterface } from 'typeorm';
import { snakeCase } from 'typeorm/util/StringUtils.js';
import { z } from 'zod';
import { databaseUrl } from './database-url.js';
import { configureSession } from './session-settings.js';

export class DatabaseSettings extends settings({
  DATABASE_URL: databaseUrl,
  /** For migrations, where `DATABASE_URL` leads to a pooler. */
  DATABASE_DIRECT_URL: databaseUrl.optional(),
  DATABASE_POOL_SIZE: positive(10),
  DATABASE_MIGRATE_ON_START: z.stringbool().default(true),
}) {}

export type ConnectionSettings = Omit<DatabaseSettings, 'DATABASE_MIGRATE_ON_START'>;

export class TransactionSettings extends settings({
  /** Frees the locks of a frozen replica or a handler that hangs. 0 turns it off, for a debugger. */
  DATABASE_IDLE_TIMEOUT_MS: z.coerce
    .number()
    .int()
    .min(0)
    .default(8 * SECOND),
}) {}

/** The tables of one library or app. File globs do not work in a bundle, so they are listed. */
export interface Schema {
  entities: (new () => object)[];
  migrations: (new () => MigrationInterface)[];
}

/** Each is longer than the one before, so that the most telling error is the one raised. */
export const TIMEOUTS = {
  lock_timeout: 2 * SECOND,
  statement_timeout: 4 * SECOND,
  /** On the client, for a server that has stopped answering. */
  query_timeout: 5 * SECOND,
};

class SnakeCaseColumns extends DefaultNamingStrategy {
  override columnName(property: string, custom: string | undefined): string {
    return custom ?? snakeCase(property);
  }
}

export function createDataSource(
  { DATABASE_URL, DATABASE_POOL_SIZE }: ConnectionSettings,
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
    extra: {
      // Not as start-up parameters, which a pooler refuses.
      onConnect: (client: ClientBase) => configureSession(client, timeouts),
      query_timeout: timeouts.query_timeout,
      pipeline: true,
      keepAlive: true,
      idleTimeoutMillis: 60 * SECOND,
    },
  });
}

/** Connects, or names the variable that is to blame. */
export function connect(source: DataSource, variable: string): Promise<DataSource> {
  return source.initialize().catch((cause: unknown) => {
    if (cause instanceof TypeORMError) throw cause;
    throw new Error(`Cannot connect to ${variable}: ${messageOf(cause)}`, { cause });
  });
}
