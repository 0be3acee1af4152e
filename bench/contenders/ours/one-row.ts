// Our libraries with their defaults, around a handler that writes one row.
import { OrderPlaced } from '@app/contracts';
import { DatabaseModule, type Transaction } from '@app/database';
import { Inbox, InboxModule } from '@app/inbox';
import { KafkaModule, KafkaTransport } from '@app/kafka';
import { bootstrap, ServiceModule } from '@app/service';
import { Controller, Module } from '@nestjs/common';
import { LedgerEntry } from '../../../apps/billing/src/ledger/ledger-entry.entity.js';
import { schemas } from '../../../apps/billing/src/schemas.js';
import { HANDLER } from '../common.js';
import { entities, readThenWrite } from '../plain-handler.js';

const options = { scope: 'billing.invoice', intent: (event: OrderPlaced): unknown => event };

/** As billing's own handlers are written. */
@Controller()
class Deferring {
  @Inbox(OrderPlaced, { ...options, sharedTransaction: true })
  invoice({ customerId, orderId, currency, amount }: OrderPlaced, tx: Transaction): void {
    tx.insertLater(LedgerEntry, { customerId, orderId, currency, invoiced: amount, paid: 0 });
  }
}

@Controller()
class Plain {
  @Inbox(OrderPlaced, options)
  invoice(event: OrderPlaced, tx: Transaction): Promise<void> {
    return readThenWrite(tx.manager, event);
  }
}

@Module({
  imports: [
    ServiceModule.forRoot(),
    DatabaseModule.register([...schemas, { entities, migrations: [] }]),
    InboxModule.forRoot(),
    KafkaModule.forRoot(),
  ],
  controllers: [HANDLER === 'plain' ? Plain : Deferring],
})
class AppModule {}

await bootstrap({ name: 'one-row', module: AppModule, transport: KafkaTransport });
