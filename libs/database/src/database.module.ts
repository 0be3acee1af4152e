import { Checks } from '@app/service';
import { Global, Module, type DynamicModule } from '@nestjs/common';
import { createDataSource, DatabaseSettings, migrate, type Schema } from './data-source.js';
import { Database } from './database.js';

/** Migrates the database, then provides `Database`. */
@Global()
@Module({})
export class DatabaseModule {
  static register(schemas: Schema[]): DynamicModule {
    async function connect(config: DatabaseSettings, checks: Checks): Promise<Database> {
      await migrate(config, schemas);
      const database = new Database(await createDataSource(config, schemas).initialize());
      checks.ready.set('database', () => database.assertWritable());
      return database;
    }
    return {
      module: DatabaseModule,
      providers: [
        DatabaseSettings,
        { provide: Database, inject: [DatabaseSettings, Checks], useFactory: connect },
      ],
      exports: [Database, DatabaseSettings],
    };
  }
}
