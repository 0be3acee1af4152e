import fc from 'fast-check';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Attempt } from './attempt.js';
import { keyOf } from './effect.entity.js';
import { afterAttempt, afterCancel, afterReview } from './transitions.js';

const [RETENTION, LAG, IN_FLIGHT, LEASE_TRUSTED] = [200, 5, 37, 2];
const MARGIN = LEASE_TRUSTED + IN_FLIGHT + LAG + 1;
const TERMS = { windowMs: RETENTION - MARGIN, marginMs: MARGIN, lookupLagMs: LAG };
const NETWORK_FAULTS = ['late', 'requestLost', 'replyLost', 'declinedReplyLost'];
const FAULTS = [...NETWORK_FAULTS, 'errorAfterCharge', 'errorNoCharge', 'declined', 'rejected'];

const receipt = (id) => ({ id, createdAt: '', matches: true });

/** A provider that keeps its contract and no more: keys expire, searches lag, requests come late. */
class ModelProvider {
  charges: { id: string; at: number }[] = [];
  late: { key: string; by: number }[] = [];
  keys = new Map();
  fault = 'none';
  sends = 0;

  stored(key) {
    const entry = this.keys.get(key);
    return entry && Date.now() < entry.until ? entry.answer : undefined;
  }
  execute(key, fault = 'none') {
    if (this.stored(key)) return this.stored(key);
    const id = `charge-${this.charges.length}`;
    let answer: any = { kind: 'succeeded', receipt: receipt(id) };
    if (fault.startsWith('error')) answer = { kind: 'spent', detail: '500' };
    if (fault.startsWith('declined')) answer = { kind: 'declined', detail: '402' };
    if (fault === 'rejected') answer = { kind: 'rejected', detail: '400' };
    if (answer.receipt || fault === 'errorAfterCharge') this.charges.push({ id, at: Date.now() });
    this.keys.set(key, { answer, until: Date.now() + RETENTION });
    return answer;
  }
  land() {
    for (const { key } of this.late.splice(0)) this.execute(key);
  }
  wait(ms) {
    const end = Date.now() + ms;
    while (this.late[0] && this.late[0].by <= end) {
      vi.setSystemTime(this.late[0].by);
      this.execute(this.late.shift()!.key);
    }
    vi.setSystemTime(end);
  }

  async send({ key }) {
    const { fault } = this;
    this.sends++;
    if (fault === 'late') this.late.push({ key, by: Date.now() + IN_FLIGHT });
    const answer = fault === 'late' || fault === 'requestLost' || this.execute(key, fault);
    if (NETWORK_FAULTS.includes(fault)) throw new Error('No reply');
    return answer;
  }
  async lookup({ key }) {
    return this.stored(key);
  }
  async close({ key }) {
    if (!this.stored(key))
      this.keys.set(key, { answer: { kind: 'spent', detail: 'closed' }, until: Infinity });
    return this.stored(key);
  }
  async search() {
    return this.charges.filter(({ at }) => at + LAG <= Date.now()).map(({ id }) => receipt(id));
  }
}

/** One effect, its workers, and a database that can go back while they run. */
class World {
  provider = new ModelProvider();
  effect: any = {
    id: 'charge:1',
    request: {},
    status: 'pending',
    goal: 'perform',
    generation: 0,
    version: 0,
    authorisedAt: new Date(),
    dueAt: new Date(),
    keySpent: false,
    lagMs: 0,
    receipt: null,
    attempts: [],
  };
  backedUp = this.effect;
  inReachSince = new Date(0);
  frozen: (() => unknown)[] = [];
  leases = 0;
  /** The endings that the service has announced. */
  announced = new Set<string>();

  save(changed) {
    if (!changed) return;
    this.effect = { ...changed, version: this.effect.version + 1 };
    const { status, goal } = changed;
    if (status === 'declined') this.announced.add(goal === 'abort' ? 'aborted' : status);
    if (status === 'aborted' || status === 'succeeded') this.announced.add(status);
  }

  async attempt(fault, worker = 'records') {
    const { dueAt, keySpent } = this.effect;
    // A retry may come at any time. Only the wait after a spent key matters.
    if (!dueAt || (keySpent && dueAt > new Date())) return;
    this.save({ ...this.effect, fencingToken: ++this.leases });
    const [{ effect: leased, inReachSince, provider }, leasedAt] = [this, Date.now()];
    const keepLease = async () => {
      const { fencingToken, version } = this.effect;
      const isHeld = fencingToken === leased.fencingToken && version === leased.version;
      if (!isHeld && Date.now() > leasedAt + LEASE_TRUSTED) throw new Error('Lost');
    };
    const run = async () => {
      provider.fault = fault;
      const [context, sends] = [
        { terms: async () => TERMS, keepLease, inReachSince },
        provider.sends,
      ];
      const result = await new Attempt(leased, provider as any, context).run();
      if (leased.goal !== 'perform') expect(provider.sends).toBe(sends);
      const report = { leased, inReachSince, calls: [], result };
      return () => this.save(afterAttempt(this.effect, report, new Date(), this.inReachSince));
    };
    if (worker === 'freezesBeforeCalls') return void this.frozen.push(async () => (await run())());
    const record = await run();
    if (worker === 'records') record();
    if (worker === 'freezesAfterCalls') this.frozen.push(record);
  }
  /** Attempts until the next request has been sent, or nothing is left to do. */
  async work(fault) {
    const { sends } = this.provider;
    while (this.effect.dueAt && (this.provider.sends === sends || this.effect.keySpent)) {
      if (this.effect.keySpent) this.wait(Math.max(0, this.effect.dueAt - Date.now()));
      await this.attempt(fault);
    }
  }
  wait(ms) {
    this.provider.wait(ms);
  }
  land() {
    this.provider.land();
  }
  async thaw() {
    for (const resume of this.frozen.splice(0)) await resume();
  }
  review(goal) {
    if (this.effect.status === 'review')
      this.save(afterReview(this.effect, goal, new Date(), new Date()));
  }
  cancel() {
    this.save(afterCancel(this.effect, new Date(), new Date()));
  }
  backup() {
    this.backedUp = this.effect;
  }
  restore() {
    this.wait(1);
    [this.effect, this.inReachSince] = [this.backedUp, new Date()];
    if (this.announced.has('aborted')) this.cancel();
    // A forgotten decline whose key has expired comes back for review, and may be approved.
    if (this.effect.status !== 'declined') this.announced.delete('declined');
  }

  /** Runs the steps, then lets everything finish. The promises hold after each. */
  async play(steps) {
    for (const [name, ...args] of [...steps, ['thaw'], ['land'], ['work', 'none']]) {
      await this[name](...args);
      const promisedNoCharge = this.announced.has('aborted') || this.announced.has('declined');
      expect(this.provider.charges.length).toBeLessThanOrEqual(promisedNoCharge ? 0 : 1);
      if (this.announced.has('succeeded')) expect(this.provider.charges).toHaveLength(1);
    }
    return this;
  }
}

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

beforeEach(() => void vi.useFakeTimers({ toFake: ['Date'], now: 1 }));
afterEach(() => vi.useRealTimers());

test('no order of faults, crashes, approvals and failovers charges twice, or charges after a void', async () => {
  const endings = new Set();
  const property = fc.asyncProperty(
    fc.array(step, { maxLength: 40, size: 'max' }),
    async (steps) => {
      const { effect } = await new World().play(steps);
      endings.add(`${effect.status} ${Math.min(effect.generation, 1)}`);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 10_000 });
  expect([...endings]).toEqual(
    expect.arrayContaining(['succeeded 0', 'succeeded 1', 'aborted 1', 'declined 1', 'review 0']),
  );
}, 60_000);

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
