import { expect, test } from 'vitest';
import { afterAttempt, afterSteering } from './transitions.js';

const now = new Date(1000);
const receipt = { id: 'a', createdAt: '', matches: true };
const effect = (changes) => ({
  status: 'unknown',
  goal: 'perform',
  generation: 0,
  version: 2,
  receipt: null,
  attempts: [],
  dueAt: null,
  ...changes,
});
const report = (verdict, version = 2) => ({
  leased: { id: '', version, generation: 0 },
  calls: [],
  verdict,
});

test.for([
  [{}, { kind: 'succeeded', receipt }, { status: 'succeeded', receipt, dueAt: null }],
  [{}, { kind: 'declined' }, { status: 'declined', dueAt: null }],
  [{ status: 'pending' }, { kind: 'unknown' }, { status: 'unknown', dueAt: expect.any(Date) }],
  [{ status: 'pending' }, { kind: 'unavailable', retryAfterMs: 0 }, { status: 'pending' }],
  [{}, { kind: 'sealed', lagMs: 500 }, { sealed: true, dueAt: new Date(1501) }],
  [{}, { kind: 'undone' }, { status: 'review', generation: 0 }],
  [{ goal: 'abort' }, { kind: 'undone' }, { status: 'aborted' }],
  [{ goal: 'renew' }, { kind: 'undone' }, { goal: 'perform', generation: 1, authorisedAt: now }],
])('%j, then %j', ([before, verdict, after]) => {
  expect(afterAttempt(effect(before), report(verdict), now)).toMatchObject(after!);
});

test.for(['declined', 'review', 'unknown', 'undone'])(
  'an overtaken worker cannot record %s',
  (kind) => {
    expect(
      afterAttempt(effect({ status: 'succeeded', receipt }), report({ kind }, 1), now),
    ).toBeUndefined();
  },
);

test('a late success is recorded, even after a void, and a second receipt replaces nothing', () => {
  const late = (id) => report({ kind: 'succeeded', receipt: { ...receipt, id } }, 1);
  expect(afterAttempt(effect({ status: 'aborted' }), late('a'), now)).toMatchObject({
    status: 'succeeded',
  });
  const settled = effect({ status: 'succeeded', receipt });
  expect(afterAttempt(settled, late('a'), now)).toBeUndefined();
  expect(afterAttempt(settled, late('b'), now)).toMatchObject({
    receipt,
    attempts: [{ detail: 'b' }],
  });
});

test.for([
  [
    { status: 'review', sealed: true },
    'renew',
    { status: 'unknown', goal: 'renew', sealed: false, dueAt: now },
  ],
  [{ status: 'review', goal: 'abort' }, 'renew', { goal: 'abort' }],
  [{ status: 'succeeded' }, 'abort', { status: 'succeeded', goal: 'abort', dueAt: null }],
  [{ status: 'declined' }, 'abort', { status: 'declined', goal: 'abort', dueAt: null }],
] as const)('%j, steered to %s', ([before, direction, after]) => {
  expect(afterSteering(effect(before), direction, now, now)).toMatchObject(after);
});
