import { Global, Module } from '@nestjs/common';
import { Connect, ConnectSettings } from './connect.js';
import { Connector } from './connector.js';
import { OutboxController } from './outbox.controller.js';
import { Outbox } from './outbox.js';
import { OutboxPruner } from './pruner.js';
import { Slot } from './slot.js';

@Global()
@Module({
  controllers: [OutboxController],
  providers: [Outbox, ConnectSettings, Connect, Connector, Slot, OutboxPruner],
  exports: [Outbox, Connect],
})
export class OutboxModule {}
