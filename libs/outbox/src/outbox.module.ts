import { assertMigrated, Database, DatabaseModule } from '@app/database';
import { BadConfiguration, configurable, OperationsModule, provideSettings } from '@app/service';
import { Module, type OnModuleInit } from '@nestjs/common';
import { Connect } from './connector/connect.js';
import { Connector } from './connector/connector.js';
import { Names, readNames } from './connector/names.js';
import { Slot } from './connector/slot.js';
import { OutboxEvent } from './outbox-event.entity.js';
import { OutboxController } from './outbox.controller.js';
import { Outbox } from './outbox.js';
import { OutboxPruner } from './outbox.pruner.js';
import { outboxSchema } from './outbox.schema.js';
import { OutboxSettings } from './outbox.settings.js';
import { Republisher } from './republisher.js';

@Module({
  imports: [DatabaseModule, OperationsModule],
  controllers: [OutboxController],
  providers: [
    provideSettings(OutboxSettings),
    Outbox,
    Republisher,
    OutboxPruner,
    { provide: Names, inject: [Database], useFactory: readNames },
    Connect,
    Connector,
    Slot,
  ],
  exports: [Outbox, DatabaseModule],
})
export class OutboxModule extends configurable(OutboxSettings) implements OnModuleInit {
  constructor(private readonly database: Database) {
    super();
  }

  /** Refuses to start with a table that the connector does not read. */
  async onModuleInit(): Promise<void> {
    await assertMigrated(this.database, 'outboxSchema', outboxSchema);
    const { tablePath } = this.database.source.getMetadata(OutboxEvent);
    const published = await this.database.query(
      `SELECT FROM pg_publication_tables
       WHERE (pubname, schemaname, tablename) = ('outbox', 'public', 'outbox_events')
         AND to_regclass($1) = to_regclass('public.outbox_events')`,
      [tablePath],
    );
    if (published.length > 0) return;
    throw new BadConfiguration(
      `${tablePath} must be the table public.outbox_events, and be in the publication "outbox"`,
    );
  }
}
