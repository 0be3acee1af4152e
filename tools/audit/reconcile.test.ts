import { expect, test } from 'vitest';
import { reconcile } from './reconcile.js';

const money = { id: 'a', amount: 100, currency: 'EUR' };
const [second, backA, backB] = [{ id: 'b' }, { chargeId: 'a' }, { chargeId: 'b' }].map((each) => ({
  ...money,
  ...each,
}));

test.for([
  ['paid', 'succeeded', [money], [], 'ok'],
  ['declined', 'declined', [], [], 'ok'],
  ['cancelled', 'voided', [], [], 'ok'],
  ['cancelled', 'refunded', [money], [money], 'ok'],
  ['pending', 'needs_review', [], [], 'pending'],
  ['pending', undefined, [], [], 'lost'],
  ['paid', undefined, [money], [], 'lost'],
  ['paid', 'succeeded', [money, money], [], 'duplicated'],
  ['cancelled', 'refunded', [money], [money, money], 'duplicated'],
  ['paid', 'succeeded', [money, second], [backB], 'ok'],
  ['cancelled', 'refunded', [money, second], [backA, backB], 'ok'],
  ['cancelled', 'needs_review', [money], [], 'pending'],
  ['cancelled', 'refunded', [money, second], [backB, backB], 'mismatched'],
  ['paid', 'succeeded', [money, second], [backA, backB], 'mismatched'],
  ['paid', 'succeeded', [], [], 'mismatched'],
  ['paid', 'succeeded', [{ ...money, amount: 99 }], [], 'mismatched'],
  ['cancelled', 'voided', [money], [], 'mismatched'],
] as any[])(
  'an overdue %s order, a payment that is %s, charges %j and refunds %j: %s',
  ([order, payment, charges, refunds, judgement]) => {
    const accounts = {
      order: { status: order, total: 100, currency: 'EUR' },
      payment: payment && { status: payment, ...money },
      charges,
      refunds,
    };
    expect(reconcile(accounts, true)).toBe(judgement);
  },
);
