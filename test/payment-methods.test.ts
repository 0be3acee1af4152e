import { describe, expect, test } from 'vitest';
import {
  balancesOf,
  expectPaidOnce,
  ledgerOf,
  paymentBecomes,
  paymentOf,
  place,
  statusOf,
} from './support/orders.js';
import { until } from './support/system.js';

describe.concurrent('each payment method ends as documented', () => {
  test.for([
    ['pm_ok', ['send']],
    ['pm_any_other_name', ['send']],
    ['pm_reply_lost', ['lookup']],
    ['pm_request_lost', ['lookup', 'search', 'send']],
    ['pm_bad_gateway', ['lookup']],
    ['pm_error_after_charge', ['search']],
    ['pm_slow', expect.arrayContaining(['lookup'])],
  ])('%s is paid once', async ([paymentMethod, lastCalls]) => {
    const order = await place({ paymentMethod });
    await expectPaidOnce(order);
    const { attempts } = await paymentOf(order);
    expect(attempts.at(-1)).toMatchObject({ outcome: 'succeeded', calls: lastCalls });
    expect(new Set(attempts.map(({ key }) => key)).size).toBe(1);
  });

  test('pm_declined is declined, and nothing is owed', async () => {
    const order = await place({ paymentMethod: 'pm_declined' });
    await until(() => statusOf(order), 'declined');
    expect((await ledgerOf(order)).charges).toEqual([]);
    expect(await balancesOf(order)).toEqual([{ currency: 'EUR', invoiced: 0, paid: 0 }]);
  });

  test('pm_error_no_charge waits in review, uncharged', async () => {
    const order = await place({ paymentMethod: 'pm_error_no_charge' });
    await paymentBecomes(order, 'needs_review');
    expect(await statusOf(order)).toBe('pending');
    expect((await ledgerOf(order)).charges).toEqual([]);
    expect(await balancesOf(order)).toEqual([{ currency: 'EUR', invoiced: 2500, paid: 0 }]);
  });
});
