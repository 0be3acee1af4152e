import { expect, test } from 'vitest';
import { classify, retryAfterMs } from './replies.js';

const asked = { amount: 100, currency: 'EUR' };
const charge = { id: 'a', amount: 100, currency: 'eur', createdAt: '2027-01-02T00:00:00Z' };

test.for([
  [201, charge, 'fresh', { kind: 'succeeded', receipt: { id: 'a', matches: true } }],
  [201, { ...charge, amount: 1 }, 'stored', { kind: 'succeeded', receipt: { matches: false } }],
  [402, {}, 'fresh', { kind: 'declined' }],
  [400, {}, 'fresh', { kind: 'rejected' }],
  [422, {}, 'fresh', { kind: 'rejected' }],
  [409, {}, 'fresh', { kind: 'running' }],
  [410, {}, 'fresh', { kind: 'spent' }],
  [500, {}, 'stored', { kind: 'spent' }],
] as const)('%i %j, %s', ([status, body, source, answer]) => {
  expect(classify({ status, body }, asked, source)).toMatchObject(answer);
});

test.for([
  ['mine', { matches: true }],
  ['another', { matches: false, unrelated: true }],
] as const)('a refund of the charge "%s"', ([chargeId, receipt]) => {
  const reply = { status: 201, body: { ...charge, chargeId } };
  expect(classify(reply, { ...asked, chargeId: 'mine' }, 'stored')).toMatchObject({ receipt });
});

test.for([200, 302, 404, 500, 502, 503])(
  'a fresh %i without a charge leaves the outcome unknown',
  (status) => {
    expect(() => classify({ status, body: undefined }, asked, 'fresh')).toThrow(String(status));
  },
);

test.for([
  ['2', 2000],
  ['soon', 0],
  [undefined, 0],
  ['-1', 0],
  ['Fri, 01 Jan 2100 00:00:00 GMT', 3_600_000],
] as const)('Retry-After: %s', ([header, ms]) => {
  expect(retryAfterMs(header)).toBe(ms);
});
