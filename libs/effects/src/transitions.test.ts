import { expect, test } from 'vitest';
import { afterNews } from './news/after-news.js';
import { afterAttempt, afterCancel, afterReview } from './transitions.js';

const [epoch, now] = [new Date(0), new Date(1000)];
const receipt = { id: 'a', createdAt: '', matches: true };
const effect = (changes = {}): any => ({
  status: 'unknown',
  goal: 'perform',
  generation: 0,
  version: 2,
  fencingToken: 'mine',
  receipt: null,
  accepted: null,
  surplus: [],
  reversed: [],
  news: [],
  attempts: [],
  authorisedAt: epoch,
  dueAt: null,
  ...changes,
});
const after = (before, result, leased = {}, inReachSince = epoch) =>
  afterAttempt(
    effect(before),
    { leased: effect(leased), inReachSince: epoch, calls: [], result },
    now,
    inReachSince,
  );
const unanswered = [{ outcome: 'unknown' }, { outcome: 'unknown' }];

test.for([
  [{}, { kind: 'succeeded', receipt }, { status: 'succeeded', receipt, dueAt: null }],
  [{}, { kind: 'declined' }, { status: 'declined', dueAt: null }],
  [
    { status: 'pending' },
    { kind: 'unknown' },
    { status: 'unknown', dueAt: expect.any(Date), failing: false },
  ],
  [{ attempts: unanswered }, { kind: 'unknown' }, { failing: true }],
  [{ attempts: unanswered, failing: true }, { kind: 'running' }, { failing: false }],
  [{ status: 'pending' }, { kind: 'unavailable', retryAfterMs: 0 }, { status: 'pending' }],
  [{}, { kind: 'spent', lagMs: 500 }, { keySpent: true, dueAt: new Date(1501) }],
  [{ status: 'aborted' }, { kind: 'spent', lagMs: 500 }, { status: 'aborted' }],
  [{}, { kind: 'confirmedAbsent' }, { status: 'review', generation: 0 }],
  [{ goal: 'check' }, { kind: 'confirmedAbsent' }, { status: 'review', generation: 0 }],
  [{ goal: 'abort' }, { kind: 'confirmedAbsent' }, { status: 'aborted' }],
  [
    { goal: 'renew' },
    { kind: 'confirmedAbsent' },
    { goal: 'perform', generation: 1, authorisedAt: now },
  ],
  [{}, { kind: 'accepted', id: 'a' }, { status: 'accepted', dueAt: new Date(61_000) }],
  [{ status: 'accepted' }, { kind: 'unknown' }, { status: 'accepted' }],
  [{ news: [{ objectId: 'a' }] }, { kind: 'accepted', id: 'a' }, { dueAt: now }],
  [{ undoes: 'receipt' }, { kind: 'declined' }, { status: 'review' }],
  [{ receipt }, { kind: 'declined' }, { status: 'review', receipt: null, reversed: ['a'] }],
  [{ status: 'declined' }, { kind: 'succeeded', receipt }, { status: 'succeeded', goal: 'abort' }],
  [{ news: [{ objectId: 'a', succeeded: true }] }, { kind: 'succeeded', receipt }, { dueAt: null }],
  [{ news: [{ objectId: 'a' }] }, { kind: 'succeeded', receipt }, { onlyNews: true, dueAt: now }],
  [{ status: 'dismissed' }, { kind: 'succeeded', receipt }, { status: 'review', receipt: null }],
])('%j, then %j', ([before, result, expected]) => {
  expect(after(before, result)).toMatchObject(expected!);
});

test.for(['declined', 'review', 'unknown', 'confirmedAbsent'])(
  'a worker cannot record %s after a change, a reused version or a failover',
  (kind) => {
    expect(after({}, { kind }, { version: 1 })).toBeUndefined();
    expect(after({ fencingToken: 'theirs' }, { kind })).toBeUndefined();
    expect(after({}, { kind }, {}, now)).toBeUndefined();
  },
);

test('a late success is recorded, even after a void, and a second receipt replaces nothing', () => {
  const late = (before, id) =>
    after(before, { kind: 'succeeded', receipt: { ...receipt, id } }, { version: 1 });
  expect(late({ status: 'aborted' }, 'a')).toMatchObject({ status: 'succeeded' });
  const settled = { status: 'succeeded', receipt };
  expect(late(settled, 'a')).toBeUndefined();
  expect(late(settled, 'b')).toMatchObject({ receipt, surplus: [{ id: 'b' }] });
});

test.for([
  [
    { keySpent: true, dueAt: epoch },
    { goal: 'abort', keySpent: false, dueAt: now },
  ],
  [{ status: 'succeeded' }, { status: 'succeeded', goal: 'abort', dueAt: null }],
  [{ status: 'declined' }, { status: 'declined', goal: 'abort', dueAt: now }],
  [
    { status: 'aborted', goal: 'abort' },
    { status: 'aborted', dueAt: now, goalSetAt: now },
  ],
  [
    { status: 'review', goal: 'abort' },
    { status: 'unknown', dueAt: now },
  ],
])('%j, cancelled', ([before, expected]) => {
  expect(afterCancel(effect(before), now, now)).toMatchObject(expected!);
});

test.for([{ keySpent: true, dueAt: epoch }, { status: 'succeeded' }, { status: 'dismissed' }])(
  'a repeated cancellation leaves %j alone',
  (before) => {
    expect(afterCancel(effect({ ...before, goal: 'abort' }), now, now)).toBeUndefined();
  },
);

test.for([
  [{ keySpent: true }, 'renew', { status: 'unknown', goal: 'renew', keySpent: false, dueAt: now }],
  [{ goal: 'renew' }, 'check', { goal: 'check' }],
  [{ goal: 'abort' }, 'renew', { goal: 'abort' }],
] as const)('%j in review, told to %s', ([before, goal, expected]) => {
  const inReview = effect({ ...before, status: 'review' });
  expect(afterReview(inReview, goal, now, now)).toMatchObject(expected);
});

test('news does not take the lease from an attempt, and what came during it is asked about next', () => {
  const leased = effect({ status: 'accepted', accepted: { id: 'a' }, dueAt: new Date(9000) });
  const told = afterNews({ ...leased, news: [{ objectId: 'a', succeeded: true }] }, now);
  expect(told.dueAt).toEqual(leased.dueAt);
  expect(after(told, { kind: 'accepted', id: 'a' }, leased)).toMatchObject({ dueAt: now });
  expect(after(told, { kind: 'accepted', id: 'a' }, told)).toMatchObject({ news: [] });
});
