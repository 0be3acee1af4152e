import { OrderPlaced } from '@app/contracts';
import { Effect, EffectsModule } from '@app/effects';
import { expect, test } from 'vitest';
import { NoProvider } from '../../../../test/support/effects.js';
import { startHandlers } from '../../../../test/support/handlers.js';
import { LedgerEntry } from '../ledger/ledger-entry.entity.js';
import { schemas } from '../schemas.js';
import { PaymentsModule } from './payments.module.js';

const order = {
  orderId: 'order-1',
  customerId: 'cus_1',
  amount: 2500,
  currency: 'EUR',
  paymentMethod: 'pm_ok',
};

test('an order that arrives twice is invoiced once, and cannot change its amount', async () => {
  const billing = await startHandlers({
    schemas,
    imports: [EffectsModule.register(NoProvider), PaymentsModule],
  });

  const operation = await billing.deliverTwice(OrderPlaced, order);
  const changed = billing.deliver(OrderPlaced, { ...order, amount: 9900 }, operation);

  await expect(changed).rejects.toThrow('another intent');
  expect(await billing.rows(LedgerEntry)).toMatchObject([{ invoiced: 2500, paid: 0 }]);
  expect(await billing.rows(Effect)).toMatchObject([{ status: 'pending', request: order }]);
});
