// Our libraries with their defaults, around a handler that writes one row.
import { OrderPlaced } from '@app/contracts';
import { DatabaseModule, type Transaction } from '@app/database';
import { Inbox, InboxModule } from '@app/inbox';
import { KafkaModule, KafkaTransport } from '@app/kafka';
import { bootstrap, OperationsModule } from '@app/service';
import { Controller, Module } from '@nestjs/common';
import { LedgerEntry } from '../../../apps/billing/src/ledger/ledger-entry.entity.js';
import { schemas } from '../../../apps/billing/src/schemas.js';

const options = {
  scope: 'billing.invoice',
  intent: (event: OrderPlaced): unknown => event,
  sharedTransaction: true,
};

function entryFor({ customerId, orderId, currency, amount }: OrderPlaced): Partial<LedgerEntry> {
  return { customerId, orderId, currency, invoiced: amount, paid: 0 };
}

@Controller()
class Deferring {
  @Inbox(OrderPlaced, options)
  invoice(event: OrderPlaced, tx: Transaction): void {
    tx.insertLater(LedgerEntry, entryFor(event));
  }
}

@Controller()
class Awaiting {
  @Inbox(OrderPlaced, options)
  async invoice(event: OrderPlaced, tx: Transaction): Promise<void> {
    await tx.manager.insert(LedgerEntry, entryFor(event));
  }
}

@Module({
  imports: [DatabaseModule.register(schemas), OperationsModule, InboxModule, KafkaModule],
  controllers: [process.env.HANDLER === 'awaited row' ? Awaiting : Deferring],
})
class AppModule {}

await bootstrap({ name: 'one-row', module: AppModule, transport: KafkaTransport });
