import fc from 'fast-check';
import { afterEach, expect, test, vi } from 'vitest';
import { Attempt } from './attempt.js';
import { keyOf } from './effect.js';
import { afterAttempt, afterSteering } from './transitions.js';

const [RETENTION, LAG, MARGIN] = [100, 5, 20];

/** A provider that keeps its contract and no more: keys expire, searches lag, requests come late. */
class Model {
  charges: { id: string; at: number }[] = [];
  late: { key: string; by: number }[] = [];
  keys = new Map();
  fault = 'none';

  stored(key) {
    const entry = this.keys.get(key);
    return entry && Date.now() < entry.until ? entry.answer : undefined;
  }
  execute(key, fault = 'none') {
    if (this.stored(key)) return this.stored(key);
    const id = `charge-${this.charges.length}`;
    if (fault !== 'errorNoCharge') this.charges.push({ id, at: Date.now() });
    const answer = fault.startsWith('error')
      ? { kind: 'spent', detail: '500' }
      : { kind: 'succeeded', receipt: receipt(id) };
    this.keys.set(key, { answer, until: Date.now() + RETENTION });
    return answer;
  }
  landLate(dueBy = Infinity) {
    for (const { key } of this.late.filter(({ by }) => by <= dueBy)) this.execute(key);
    this.late = this.late.filter(({ by }) => by > dueBy);
  }

  async send({ key }) {
    if (this.fault === 'late') this.late.push({ key, by: Date.now() + MARGIN - 1 });
    const answer =
      this.fault === 'late' || this.fault === 'requestLost'
        ? undefined
        : this.execute(key, this.fault);
    if (this.fault !== 'none') throw new Error('No reply');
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

const receipt = (id) => ({ id, createdAt: '', matches: true });

const step = fc.oneof(
  {
    weight: 6,
    arbitrary: fc.record({
      attempt: fc.constantFrom(
        'none',
        'late',
        'requestLost',
        'replyLost',
        'errorAfterCharge',
        'errorNoCharge',
      ),
      worker: fc.constantFrom('records', 'records', 'records', 'crashes', 'freezes'),
    }),
  },
  { weight: 4, arbitrary: fc.record({ wait: fc.constantFrom(1, LAG + 1, 30, 75, RETENTION + 1) }) },
  {
    weight: 2,
    arbitrary: fc.record({ steer: fc.constantFrom('renew', 'renew', 'recheck', 'abort') }),
  },
  {
    weight: 2,
    arbitrary: fc.record({ other: fc.constantFrom('land', 'thaw', 'backup', 'restore') }),
  },
);

afterEach(() => vi.useRealTimers());

test('no order of faults, crashes, approvals and restores charges twice, or charges after a void', async () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  const endings = new Set();
  const property = fc.asyncProperty(
    fc.array(step, { maxLength: 40, size: 'max' }),
    async (steps: any[]) => {
      vi.setSystemTime(1);
      const provider = new Model();
      const start = {
        id: 'charge:1',
        request: {},
        status: 'pending',
        goal: 'perform',
        generation: 0,
        version: 0,
      };
      let effect: any = {
        ...start,
        authorisedAt: new Date(),
        dueAt: new Date(),
        sealed: false,
        lagMs: 0,
        receipt: null,
        attempts: [],
      };
      let [backup, remembersSince, frozen] = [effect, new Date(0), [] as any[]];
      const record = (report) => (effect = afterAttempt(effect, report, new Date()) ?? effect);
      const wait = (ms) => {
        provider.landLate(Date.now() + ms);
        vi.setSystemTime(Date.now() + ms);
      };

      for (const { attempt: fault, worker, wait: ms, steer, other } of steps) {
        // A retry may come at any time. Only a sealed key has a wait that matters.
        if (fault && effect.dueAt && (!effect.sealed || effect.dueAt <= new Date())) {
          provider.fault = fault;
          const leased = (effect = { ...effect, version: effect.version + 1 });
          const terms = async () => ({ windowMs: RETENTION - MARGIN - LAG, lookupLagMs: LAG });
          const report = {
            leased,
            calls: [],
            verdict: await new Attempt(leased, provider as any, { terms, remembersSince }).run(),
          };
          if (worker === 'records') record(report);
          if (worker === 'freezes') frozen.push(report);
        }
        if (ms) wait(ms);
        if (steer === 'abort' || (steer && effect.status === 'review'))
          effect = afterSteering(effect, steer, new Date(), new Date());
        if (other === 'land') provider.landLate();
        if (other === 'thaw') frozen.splice(0).forEach(record);
        if (other === 'backup') backup = effect;
        if (other === 'restore') {
          wait(MARGIN + LAG); // Billing is stopped for it.
          [effect, remembersSince, frozen] = [backup, new Date(), []];
        }

        expect(provider.charges.length).toBeLessThanOrEqual(1);
        if (effect.status === 'succeeded') expect(provider.charges).toHaveLength(1);
      }
      provider.landLate();
      expect(provider.charges.length).toBeLessThanOrEqual(effect.status === 'aborted' ? 0 : 1);
      endings.add(`${effect.status} ${Math.min(effect.generation, 1)}`);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 3000 });
  expect([...endings]).toEqual(
    expect.arrayContaining(['succeeded 0', 'succeeded 1', 'aborted 0', 'review 0']),
  );
}, 60_000);

test("the provider's key is part of the stored format", () => {
  expect(keyOf({ id: 'charge:op-1', generation: 0 })).toBe(
    '91a81d85e0c7084cd23485b7aa03808f13a67c65f7e692915e8a5fd31a18c811',
  );
});
