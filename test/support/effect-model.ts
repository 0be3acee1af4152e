import { expect, vi } from 'vitest';
import { Attempt } from '../../libs/effects/src/attempts/attempt.js';
import { afterNews } from '../../libs/effects/src/news/after-news.js';
import {
  afterAttempt,
  afterCancel,
  afterReview,
  afterWithdrawal,
} from '../../libs/effects/src/transitions.js';

// The library's own decisions, between a model of a provider and a model of a database, on fake time.

export const [RETENTION, LAG] = [200, 5];
const [IN_FLIGHT, LEASE_TRUSTED] = [37, 2];
const MARGIN = LEASE_TRUSTED + IN_FLIGHT + LAG + 1;
const NO_REPLY = ['late', 'requestLost', 'replyLost', 'declinedReplyLost'];
export const FAULTS = [...NO_REPLY, 'errorAfterCharge', 'errorNoCharge', 'declined', 'rejected'];
const ID = 'charge:1';

/** An effect as it is first stored. */
export const newEffect = (id, request): any => ({
  id,
  request,
  status: 'pending',
  goal: 'perform',
  generation: 0,
  version: 0,
  authorisedAt: new Date(),
  dueAt: new Date(),
  keySpent: false,
  lagMs: 0,
  accepted: null,
  receipt: null,
  surplus: [],
  reversed: [],
  news: [],
  attempts: [],
});

const isOpen = ({ status }) => status === 'pending' || status === 'action';

/** A provider that keeps its contract and no more: keys expire, searches lag, requests come late. */
class ModelProvider {
  objects: { id: string; at: number; status: string; undone?: boolean }[] = [];
  events: { objectId: string; succeeded: boolean }[] = [];
  late: { key: string; by: number }[] = [];
  keys = new Map();
  fault = 'none';
  sends = 0;

  constructor(private readonly retention: number) {}

  get charges() {
    return this.objects.filter(({ status }) => status === 'succeeded');
  }
  change(object, status) {
    object.status = status;
    this.events.push({ objectId: object.id, succeeded: status === 'succeeded' });
  }
  receipt({ id, at, status, undone }: any) {
    const createdAt = new Date(at).toISOString();
    return { id, createdAt, matches: true, reference: ID, undone, pending: status !== 'succeeded' };
  }
  present(object): any {
    if (isOpen(object)) return { kind: 'accepted', id: object.id };
    if (object.status === 'succeeded') return { kind: 'succeeded', receipt: this.receipt(object) };
    return { kind: 'declined', detail: 'failed' };
  }
  stored(key) {
    const entry = this.keys.get(key);
    return entry && Date.now() < entry.until ? entry.answer() : undefined;
  }
  execute(key, fault = 'none') {
    if (this.stored(key)) return this.stored(key);
    const object = { id: `charge-${this.objects.length}`, at: Date.now(), status: 'stalled' };
    let answer = () => this.present(object);
    if (fault.startsWith('error')) answer = () => ({ kind: 'spent', detail: '500' });
    if (fault.startsWith('declined')) answer = () => ({ kind: 'declined', detail: '402' });
    else if (fault === 'rejected') answer = () => ({ kind: 'rejected', detail: '400' });
    else {
      this.objects.push(object);
      if (fault !== 'errorNoCharge')
        this.change(object, /^(pending|action)/.exec(fault)?.[0] ?? 'succeeded');
    }
    this.keys.set(key, { answer, until: Date.now() + this.retention });
    return answer();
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
    if (NO_REPLY.includes(fault) || fault === 'pendingReplyLost') throw new Error('No reply');
    return answer;
  }
  async lookup({ key }) {
    return this.stored(key);
  }
  async close({ key }) {
    const closed = { answer: () => ({ kind: 'spent', detail: 'closed', unused: true }) };
    if (!this.stored(key)) this.keys.set(key, { ...closed, until: Infinity });
    return this.stored(key);
  }
  async search() {
    return this.objects
      .filter(
        (each) => (isOpen(each) || each.status === 'succeeded') && each.at + LAG <= Date.now(),
      )
      .map((each) => this.receipt(each));
  }
  async retrieve(_call, id) {
    return this.present(this.objects.find((each) => each.id === id));
  }
  async cancel(call, id) {
    const object = this.objects.find((each) => each.id === id)!;
    if (object.status === 'action') this.change(object, 'failed');
    return this.retrieve(call, id);
  }
}

/** One effect, its workers, and a database that can go back while they run. */
export class World {
  provider: ModelProvider;
  terms;
  effect = newEffect(ID, {});
  backedUp = this.effect;
  inReachSince = new Date(0);
  frozen: (() => unknown)[] = [];
  leases = 0;
  /** The endings that the service has announced. */
  announced = new Set<string>();
  /** The changes that have come about, so that a test can tell what it has covered. */
  seen = new Set<string>();
  /** The provider has taken back its word, by completing a stalled charge or failing a finished one. */
  changedItsMind = false;

  /** @param lacks `keys`, or the names of methods. */
  constructor(lacks: string[] = []) {
    const hasKeys = !lacks.includes('keys');
    this.provider = new ModelProvider(hasKeys ? RETENTION : 0);
    for (const name of lacks) if (name !== 'keys') this.provider[name] = undefined;
    this.terms = {
      hasKeys,
      windowMs: hasKeys ? RETENTION - MARGIN : Infinity,
      marginMs: MARGIN,
      lookupLagMs: LAG,
      inFlightMs: LEASE_TRUSTED + IN_FLIGHT + 1,
    };
  }

  save(changed) {
    if (!changed) return;
    const { status, goal, receipt, surplus } = changed;
    this.seen.add(surplus.length > 0 ? 'surplus' : `${this.effect.status} > ${status}`);
    this.effect = { ...changed, version: this.effect.version + 1 };
    if (status === 'declined') this.announced.add(goal === 'abort' ? 'aborted' : status);
    if (status === 'aborted' || status === 'succeeded') this.announced.add(status);
    const isUnwanted = status === 'succeeded' && goal === 'abort';
    if (isUnwanted) this.announced.add('undone');
    for (const { id } of isUnwanted ? [receipt, ...surplus] : surplus)
      this.provider.objects.find((each) => each.id === id)!.undone = true;
  }

  async attempt(fault = 'none', worker = 'records') {
    const { dueAt, keySpent, onlyNews } = this.effect;
    // A retry may come at any time. Only the wait after a spent key matters.
    if (!dueAt || (keySpent && !onlyNews && dueAt > new Date())) return;
    this.save({ ...this.effect, fencingToken: ++this.leases, dueAt: new Date() });
    const [{ effect: leased, inReachSince, provider }, leasedAt] = [this, Date.now()];
    const save = async (change) => {
      const { fencingToken, version } = this.effect;
      if (fencingToken !== leased.fencingToken || version !== leased.version)
        throw new Error('Lost');
      this.effect = { ...this.effect, ...change };
    };
    const keep = async () => {
      if (Date.now() > leasedAt + LEASE_TRUSTED) await save({});
    };
    const run = async () => {
      provider.fault = fault;
      const { sends } = provider;
      const context = { terms: async () => this.terms, lease: { keep, save }, inReachSince };
      const result = await new Attempt(leased, provider as any, context).run();
      if (result.kind === 'unknown') expect(result.detail).toMatch(/^(No reply|Lost)$/);
      if (leased.goal !== 'perform') expect(provider.sends).toBe(sends);
      const report = { leased, inReachSince, calls: [], result };
      return () => this.save(afterAttempt(this.effect, report, new Date(), this.inReachSince));
    };
    if (worker === 'freezesBeforeCalls') return void this.frozen.push(async () => (await run())());
    const record = await run();
    if (worker === 'records') record();
    if (worker === 'freezesAfterCalls') this.frozen.push(record);
  }
  /** Attempts until the next request has been sent, or nothing is left to do for now. */
  async work(fault?) {
    const { sends } = this.provider;
    for (let turns = 0; this.effect.dueAt; turns++) {
      expect(turns).toBeLessThan(100);
      const { keySpent, onlyNews, accepted, dueAt, attempts } = this.effect;
      if (accepted ? dueAt > new Date() : this.provider.sends > sends && !keySpent) return;
      if (keySpent && !onlyNews) this.wait(Math.max(0, dueAt - Date.now()));
      if (attempts.at(-1)?.outcome === 'running') this.wait(LAG);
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
  withdraw() {
    if (this.effect.accepted) this.save(afterWithdrawal(this.effect, new Date(), new Date()));
  }
  backup() {
    this.backedUp = this.effect;
  }
  restore() {
    this.wait(1);
    [this.effect, this.inReachSince] = [this.backedUp, new Date()];
    if (this.announced.has('aborted') || this.announced.has('undone')) this.cancel();
    // A forgotten decline whose key has expired comes back for review, and may be approved.
    if (this.effect.status !== 'declined') this.announced.delete('declined');
  }

  settle(outcome) {
    for (const object of this.provider.objects.filter(isOpen))
      this.provider.change(object, outcome);
  }
  rollForward() {
    const stalled = this.provider.objects.find(({ status }) => status === 'stalled');
    if (!stalled) return;
    [stalled.at, this.changedItsMind] = [Date.now(), true];
    this.provider.change(stalled, 'succeeded');
  }
  reverse() {
    const [charge, another] = this.provider.charges;
    if (
      !charge ||
      another ||
      charge.undone ||
      this.provider.objects.some(({ status }) => status === 'stalled')
    )
      return;
    this.changedItsMind = true;
    this.provider.change(charge, 'failed');
  }
  /** Delivers any one of the provider's events. */
  hear(index) {
    const event = this.provider.events[index];
    if (event)
      this.effect = afterNews({ ...this.effect, news: [...this.effect.news, event] }, new Date());
  }

  /** Runs the steps, then lets everything finish. The promises hold after each, and at the end. */
  async play(steps) {
    for (const [name, ...args] of [...steps, ['thaw'], ['land'], ['work']]) {
      await this[name](...args);
      if (this.changedItsMind) continue;
      const promisedNoCharge = this.announced.has('aborted') || this.announced.has('declined');
      expect(this.provider.charges.length).toBeLessThanOrEqual(promisedNoCharge ? 0 : 1);
      if (this.announced.has('succeeded')) expect(this.provider.charges).toHaveLength(1);
    }
    const ending = this.effect;
    await this.sweepAndJudge();
    return Object.assign(this, { effect: ending });
  }

  /** Once every event has been heard, the books say what the provider has kept. */
  private async sweepAndJudge() {
    this.settle('succeeded');
    for (const index of this.provider.events.keys()) this.hear(index);
    await this.work();
    const { status, goal, receipt, dueAt } = this.effect;
    const kept = this.provider.charges.filter(({ undone }) => !undone).map(({ id }) => id);
    expect(dueAt).toBeNull();
    expect(kept).toEqual(status === 'succeeded' && goal !== 'abort' ? [receipt.id] : []);
    if (this.announced.has('aborted') || this.announced.has('declined')) expect(kept).toEqual([]);
  }
}
