import { expect, test } from 'vitest';
import { judge } from './verdict.js';

// One request, which was answered with the orders in `answers`.
const WELL = {
  answers: ['a'],
  cancelled: false,
  chargesByBank: 0,
  rolledBack: true,
  orders: ['a'],
  charges: ['a'],
  published: ['a'],
  cancellations: [] as string[],
};
const RETRIED = { answers: ['a', 'b'], orders: ['b'], charges: ['b'], published: ['b'] };
const GONE = { orders: [], charges: [], published: [] };

test.for([
  ['one order with one charge is right', {}, []],
  ['two orders for one request are duplicated', { orders: ['a', 'b'] }, ['duplicated']],
  ['two charges are duplicated', { charges: ['a', 'a'] }, ['duplicated']],
  ['a second charge that the bank forced is not', { charges: ['a', 'a'], chargesByBank: 1 }, []],
  ['an order that only the lost commits had is forgotten', GONE, ['forgotten']],
  ['the new order of a forgotten request is no duplicate', RETRIED, ['forgotten']],
  ['an order that is gone with no rollback is lost', { ...GONE, rolledBack: false }, ['lost']],
  ['a published order that is gone is lost', { ...GONE, published: ['a'] }, ['lost']],
  [
    'a request is charged twice even if its first order is gone',
    { ...RETRIED, charges: ['a', 'b'] },
    ['orphaned', 'duplicated', 'lost'],
  ],
  ['a cancellation that Kafka never had is forgotten', { cancelled: true }, ['forgotten']],
  [
    'a published cancellation that is undone is lost',
    { cancelled: true, cancellations: ['a'] },
    ['lost'],
  ],
] as [string, Partial<typeof WELL>, string[]][])('%s', ([, changes, kinds]) => {
  const { answers, cancelled, orders, charges, published, cancellations, ...request } = {
    ...WELL,
    ...changes,
  };
  const findings = judge(
    [
      {
        key: 'k',
        amount: 1,
        opens: false,
        ...request,
        orders: new Map(answers.map((id) => [id, { cancelled }])),
      },
    ],
    {
      orders: orders.map((id) => ({ id, status: 'paid', total: 1 })),
      charges: charges.map((reference) => ({ reference, amount: 1 })),
      published: { orders: new Set(published), cancellations: new Set(cancellations) },
    },
  );
  expect([...findings].map(({ kind }) => kind)).toEqual(kinds);
});
