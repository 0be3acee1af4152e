import { BadConfiguration } from '@app/service';
import { Logger } from '@nestjs/common';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ClientBase } from 'pg';
import { MigrationExecutor, type Migration, type QueryRunner } from 'typeorm';
import {
  connect,
  createDataSource,
  type ConnectionSettings,
  type DatabaseSettings,
  type Schema,
} from './data-source.js';
import { Database } from './database.js';
import { ownsSession, sessionSettings } from './session-settings.js';

/** A migration may take as long as it needs. Postgres 17 has added `transaction_timeout`. */
const NO_TIMEOUTS = `SELECT set_config(name, '0', false) FROM pg_settings
  WHERE name IN ('idle_in_transaction_session_timeout', 'transaction_timeout')`;

/** Runs the migrations that the database lacks. They need a session, so no pooler may be between. */
export async function migrate(config: ConnectionSettings, schemas: Schema[]): Promise<void> {
  const { DATABASE_URL, DATABASE_DIRECT_URL: direct } = config;
  const source = await connect(
    createDataSource({ DATABASE_URL: direct ?? DATABASE_URL, DATABASE_POOL_SIZE: 2 }, schemas, {}),
    direct ? 'DATABASE_DIRECT_URL' : 'DATABASE_URL',
  );
  try {
    const runner = source.createQueryRunner();
    // A direct URL is taken at its word, since some proxies look like poolers and are none.
    if (!direct && !ownsSession((await runner.connect()) as ClientBase)) {
      throw new BadConfiguration(
        'DATABASE_URL leads to a pooler, and migrations need a session of their own. Set DATABASE_DIRECT_URL',
      );
    }
    await runner.query(`${sessionSettings({})}; ${NO_TIMEOUTS}`);
    await takeLock(runner);
    const executor = new MigrationExecutor(source, runner);
    // They commit together, unless one says `transaction = false`, as for CREATE INDEX CONCURRENTLY.
    const pending = await executor.getPendingMigrations();
    const isAtomic = pending.every(({ instance }) => instance?.transaction === undefined);
    executor.transaction = isAtomic ? 'all' : 'each';
    const done = await executor.executePendingMigrations();
    if (done.length > 0) Logger.log(`Ran ${done.map(({ name }) => name).join(', ')}`, 'Migrations');
  } finally {
    await source.destroy();
  }
}

/**
 * TypeORM takes no lock, so replicas that start together would each run the migrations. This one
 * does not queue: CREATE INDEX CONCURRENTLY waits for every statement that is running.
 */
async function takeLock(runner: QueryRunner): Promise<void> {
  const sql = `SELECT WHERE pg_try_advisory_lock(hashtext('migrations'))`;
  while ((await runner.query(sql, [], true)).records.length === 0) await sleep(100);
}

/** Migrates at the start of a service if that is needed and allowed, or else refuses to start. */
export async function ensureMigrated(config: DatabaseSettings, schemas: Schema[]): Promise<void> {
  const { DATABASE_MIGRATE_ON_START: isAllowed } = config;
  let pending = await firstPending(config, schemas);
  if (pending && isAllowed) {
    await migrate(config, schemas);
    pending = await firstPending(config, schemas);
  }
  if (!pending) return;
  const remedy = isAllowed
    ? 'DATABASE_DIRECT_URL must name the same database'
    : 'Run the service with the argument "migrate", or unset DATABASE_MIGRATE_ON_START';
  throw new BadConfiguration(`The database of DATABASE_URL lacks ${pending.name}. ${remedy}`);
}

async function firstPending(
  config: ConnectionSettings,
  schemas: Schema[],
): Promise<Migration | undefined> {
  const source = await connect(createDataSource(config, schemas), 'DATABASE_URL');
  const pending = withExecutor(new Database(source), (executor) => executor.getPendingMigrations());
  return (await pending.finally(() => source.destroy()))[0];
}

function withExecutor<Result>(
  database: Database,
  work: (executor: MigrationExecutor) => Promise<Result>,
): Promise<Result> {
  return database.read(({ queryRunner }) =>
    work(new MigrationExecutor(database.source, queryRunner)),
  );
}

/** Refuses to start a library whose tables the data source does not have. */
export async function assertMigrated(
  database: Database,
  name: string,
  { entities, migrations }: Schema,
): Promise<void> {
  const applied = await withExecutor(database, (executor) => executor.getExecutedMigrations());
  const missing =
    entities.find((entity) => !database.source.hasMetadata(entity)) ??
    migrations.find((migration) => !applied.some((each) => each.name === migration.name));
  if (!missing) return;
  throw new BadConfiguration(
    `The data source lacks ${missing.name}. Give it the entities and migrations of ${name}, and run the migrations`,
  );
}
