import {
  BadConfiguration,
  Checks,
  commands,
  configurable,
  MonitoringModule,
  provideSettings,
} from '@app/service';
import { Module, type DynamicModule } from '@nestjs/common';
import { DiscoveryModule, DiscoveryService } from '@nestjs/core';
import { DataSource, EntityManager } from 'typeorm';
import {
  connect,
  createDataSource,
  DatabaseSettings,
  TransactionSettings,
  type Schema,
} from './data-source.js';
import { Database } from './database.js';
import { ensureMigrated, migrate } from './migrations.js';

/** Provides what `TypeOrmModule.forRoot` would, so `TypeOrmModule.forFeature` works with it. */
@Module({})
class DataSourceModule {
  constructor(private readonly source: DataSource) {}

  async onApplicationShutdown(): Promise<void> {
    // The hybrid app and its microservice each call this hook.
    if (this.source.isInitialized) await this.source.destroy();
  }
}

/** Provides `Database`, on the app's own `DataSource` or on one that `register` makes. */
@Module({
  imports: [MonitoringModule, DiscoveryModule],
  providers: [provideSettings(TransactionSettings), Database],
  exports: [Database],
})
export class DatabaseModule extends configurable(TransactionSettings) {
  /**
   * Connects to `DATABASE_URL` and runs the migrations. It replaces `TypeOrmModule.forRoot`. It also
   * gives the service the command `migrate`.
   */
  static register(schemas: Schema[]): DynamicModule {
    commands.set('migrate', () => migrate(new DatabaseSettings(), schemas));
    async function open(config: DatabaseSettings): Promise<DataSource> {
      await ensureMigrated(config, schemas);
      return connect(createDataSource(config, schemas), 'DATABASE_URL');
    }
    return {
      module: DataSourceModule,
      global: true,
      imports: [DatabaseModule],
      providers: [
        DatabaseSettings,
        { provide: DataSource, inject: [DatabaseSettings], useFactory: open },
        {
          provide: EntityManager,
          inject: [DataSource],
          useFactory: (source: DataSource) => source.manager,
        },
      ],
      exports: [DatabaseModule, DataSource, EntityManager],
    };
  }

  constructor(database: Database, checks: Checks, discovery: DiscoveryService) {
    super();
    checks.ready.set('database', () => database.assertWritable());
    // The repositories of a second one would commit apart from the handler that uses them.
    if (discovery.getProviders().filter(({ token }) => token === DataSource).length > 1) {
      throw new BadConfiguration(
        'Import DatabaseModule.register or TypeOrmModule.forRoot, not both',
      );
    }
  }
}
