import { OrderPlaced } from '@app/contracts';
import { Effect, EffectObserver, EffectsService } from '@app/effects';
import { expect, test } from 'vitest';
import { startHandlers } from '../../../../test/support/handlers.js';
import { LedgerEntry } from '../ledger/ledger-entry.entity.js';
import { schemas } from '../schemas.js';
import { OrderEventsController } from './order-events.controller.js';
import { PaymentsService } from './payments.service.js';
import { SettlementService } from './settlement.service.js';

const order = {
  orderId: 'order-1',
  customerId: 'cus_1',
  amount: 2500,
  currency: 'EUR',
  paymentMethod: 'pm_ok',
};

test('an order that arrives twice is invoiced once, and cannot change its amount', async () => {
  // `EffectsService` without its module records the charge, and no worker makes it.
  const billing = await startHandlers({
    schemas,
    controllers: [OrderEventsController],
    providers: [
      PaymentsService,
      EffectsService,
      SettlementService,
      { provide: EffectObserver, useExisting: SettlementService },
    ],
  });

  const operation = await billing.deliverTwice(OrderPlaced, order);
  const changed = billing.deliver(OrderPlaced, { ...order, amount: 9900 }, operation);

  await expect(changed).rejects.toThrow('another intent');
  expect(await billing.rows(LedgerEntry)).toMatchObject([{ invoiced: 2500, paid: 0 }]);
  expect(await billing.rows(Effect)).toMatchObject([{ status: 'pending', request: order }]);
});
