import * as fc from 'fast-check';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { FAULTS, LAG, RETENTION, World } from '../../../../test/support/effect-model.js';
import { keyOf } from '../effect.entity.js';

const oneOf = fc.constantFrom;
const fault = oneOf('none', 'late', 'errorNoCharge', 'errorNoCharge', ...FAULTS);
const worker = oneOf('records', 'crashes', 'freezesBeforeCalls', 'freezesAfterCalls');
const step = fc.oneof(
  { weight: 4, arbitrary: fc.tuple(oneOf('attempt'), fault, worker) },
  { weight: 6, arbitrary: fc.tuple(oneOf('work'), fault) },
  { weight: 2, arbitrary: fc.tuple(oneOf('wait'), oneOf(1, LAG + 1, 50, 150, RETENTION + 1)) },
  { weight: 5, arbitrary: fc.tuple(oneOf('review'), oneOf('renew', 'renew', 'renew', 'check')) },
  {
    weight: 5,
    arbitrary: fc.tuple(oneOf('land', 'thaw', 'backup', 'restore', 'restore', 'cancel')),
  },
);

/** The provider accepts requests and ends them later, completes stalled ones, and fails finished ones. */
const lateStep = fc.oneof(
  { weight: 10, arbitrary: step },
  { weight: 3, arbitrary: fc.tuple(oneOf('work'), oneOf('pending', 'action', 'pendingReplyLost')) },
  { weight: 2, arbitrary: fc.tuple(oneOf('settle'), oneOf('succeeded', 'failed')) },
  { weight: 2, arbitrary: fc.tuple(oneOf('hear'), fc.nat(5)) },
  { weight: 3, arbitrary: fc.tuple(oneOf('rollForward', 'rollForward', 'reverse', 'withdraw')) },
);
const stepsOf = (each) => fc.array(each, { maxLength: 40, size: 'max' });

beforeEach(() => void vi.useFakeTimers({ toFake: ['Date'], now: 1 }));
afterEach(() => vi.useRealTimers());

test('no order of faults, crashes, approvals and failovers charges twice, or charges after a void', async () => {
  const endings = new Set();
  const property = fc.asyncProperty(stepsOf(step), async (steps) => {
    const { effect } = await new World().play(steps);
    endings.add(`${effect.status} ${Math.min(effect.generation, 1)}`);
  });
  await fc.assert(property, { seed: 1, numRuns: 6000 });
  expect([...endings]).toEqual(
    expect.arrayContaining(['succeeded 0', 'succeeded 1', 'aborted 1', 'declined 1', 'review 0']),
  );
}, 60_000);

test('with outcomes that come late or change, and events in any order, the customer pays at most once', async () => {
  const seen = new Set();
  const property = fc.asyncProperty(stepsOf(lateStep), async (steps) => {
    for (const each of (await new World().play(steps)).seen) seen.add(each);
  });
  await fc.assert(property, { seed: 2, numRuns: 6000 });
  expect([...seen]).toEqual(
    expect.arrayContaining([
      'accepted > succeeded',
      'accepted > declined',
      'aborted > succeeded',
      'declined > succeeded',
      'succeeded > review',
      'surplus',
    ]),
  );
}, 60_000);

test.for([['lookup'], ['close'], ['search'], ['lookup', 'close'], ['keys', 'lookup', 'close']])(
  'the promises hold for a provider without %s %s %s',
  { timeout: 60_000 },
  async (lacks) => {
    // With no search, an approval is the operator's word that nothing was done.
    const isAllowed = ([name, goal]) =>
      !lacks.includes('search') || `${name}${goal}` !== 'reviewrenew';
    const property = fc.asyncProperty(stepsOf(step.filter(isAllowed as any)), async (steps) => {
      await new World(lacks).play(steps);
    });
    await fc.assert(property, { seed: 3, numRuns: 1000 });
  },
);

test('waiting outlasts the key, and a cancelled payment that was waiting is not called void', async () => {
  const world = new World();
  await world.work('pending');
  world.wait(3 * RETENTION);
  world.cancel();
  await world.work('none');
  expect([world.effect.status, world.announced.size]).toEqual(['accepted', 0]);
  await world.play([['settle', 'succeeded']]);
  expect(world.provider.objects).toMatchObject([{ status: 'succeeded', undone: true }]);
});

test.for([
  ['still waits', [], { status: 'declined', goal: 'abort' }],
  ['has just paid', [['settle', 'succeeded']], { status: 'succeeded', goal: 'withdraw' }],
] as const)('a withdrawal, when the customer %s', async ([, steps, ending]) => {
  const world = await new World().play([['work', 'action'], ...steps, ['withdraw'], ['work']]);
  expect(world.effect).toMatchObject(ending);
});

const inReview = [['work', 'errorNoCharge']];
const approve = (fault) => [
  ['review', 'renew'],
  ['work', fault],
];
const cancel = [['cancel'], ['work', 'none']];

test.for(
  Object.entries({
    'an approval whose request is in flight': [
      ...inReview,
      ['backup'],
      ...approve('late'),
      ['restore'],
      ...cancel,
    ],
    'two approvals': [
      ...inReview,
      ['backup'],
      ...approve('errorNoCharge'),
      ...approve('late'),
      ['restore'],
      ...cancel,
    ],
    'two approvals, the first of whose keys then expires': [
      ...inReview,
      ['backup'],
      ...approve('errorNoCharge'),
      ['wait', RETENTION - 3 * LAG],
      ...approve('late'),
      ['wait', 2 * LAG],
      ['restore'],
      ...approve('none'),
    ],
    'that a lease had ended': [
      ['attempt', 'declined', 'freezesAfterCalls'],
      ['backup'],
      ['wait', RETENTION + 1],
      ['work', 'none'],
      ...approve('none'),
      ['restore'],
    ],
  }),
)('the promises hold when a failover forgets %s', async ([, steps]) => {
  await new World().play(steps!);
});

test('after a restore, a charge that was refunded as a surplus is not taken for the payment', async () => {
  const lateCharge = [['rollForward'], ['wait', LAG], ['hear', 1], ['work']];
  const heardFirst = await new World().play([
    ...inReview,
    ['backup'],
    ...approve('none'),
    ...lateCharge,
    ['restore'],
    ['hear', 1],
  ]);
  expect(heardFirst.effect.receipt.id).toBe('charge-1');

  const beforeTheSearchShowsBoth = await new World().play([
    ...inReview,
    ['backup'],
    ...approve('none'),
    ...lateCharge.filter(([name]) => name !== 'wait'),
    ['restore'],
    ['hear', 1],
  ]);
  expect(beforeTheSearchShowsBoth.seen).toContain('surplus');

  const underFirstKey = new World();
  for (const key of [keyOf(underFirstKey.effect), 'later']) underFirstKey.provider.execute(key);
  underFirstKey.provider.objects[0]!.undone = underFirstKey.changedItsMind = true;
  await underFirstKey.play([['wait', LAG], ['restore']]);
  expect(underFirstKey.effect.receipt.id).toBe('charge-1');
});

test('a failure that is heard of before the success is recorded is not lost', async () => {
  const steps = [['attempt', 'none', 'freezesAfterCalls'], ['reverse'], ['hear', 1]];
  expect((await new World().play(steps)).effect.status).toBe('review');
});

test('a late success that fails while it is being read is not kept', async () => {
  const late = [['rollForward'], ['hear', 0], ['attempt', 'none', 'freezesAfterCalls']];
  const world = await new World().play([...inReview, ...late, ['reverse'], ['hear', 1]]);
  expect(world.effect.reversed).toEqual(['charge-0']);
});

test('news is kept while the provider is too busy to answer', async () => {
  const world = await new World().play([['work']]);
  vi.spyOn(world.provider, 'retrieve').mockResolvedValueOnce({ kind: 'running' });
  await world.play([['reverse'], ['hear', 1]]);
  expect(world.effect.status).toBe('review');
});

test('a charge that an approval finds waiting for the customer can be withdrawn', async () => {
  const again = [['restore'], ['wait', LAG], ...approve('none'), ['withdraw']];
  const world = await new World().play([...inReview, ['backup'], ...approve('action'), ...again]);
  expect(world.effect).toMatchObject({ status: 'declined', goal: 'abort' });
});

test('a lookup sends nothing, even inside the window and after a crash', async () => {
  const world = new World();
  world.save({ ...world.effect, status: 'review', goal: 'renew', dueAt: null });
  await world.play([
    ['review', 'check'],
    ['attempt', 'none', 'crashes'],
  ]);
  expect([world.effect.status, world.provider.sends]).toEqual(['review', 0]);
});

test('an approval that finds an unseen decline under the old key sends nothing', async () => {
  const world = await new World().play([
    ['attempt', 'declinedReplyLost'],
    ['save', { ...new World().effect, status: 'review', dueAt: null }],
    ['review', 'renew'],
  ]);
  expect([world.effect.status, world.provider.sends]).toEqual(['declined', 1]);
});

test("the provider's key is part of the stored format", () => {
  expect(keyOf({ id: 'charge:op-1', generation: 0 })).toBe(
    '91a81d85e0c7084cd23485b7aa03808f13a67c65f7e692915e8a5fd31a18c811',
  );
});
