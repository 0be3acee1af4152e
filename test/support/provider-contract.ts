import { EffectSettings, type Provider } from '@app/effects';
import { randomBytes, randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { beforeAll, describe, expect, test } from 'vitest';
import type { Transfer } from '../../apps/billing/src/payments/transfer.js';
import { Attempt } from '../../libs/effects/src/attempts/attempt.js';
import { KeyWindow } from '../../libs/effects/src/attempts/key-window.js';
import { afterAttempt, afterCancel } from '../../libs/effects/src/transitions.js';
import { newEffect } from './effect-model.js';

interface Sandbox {
  create: () => Provider<Transfer>;
  /** Payment methods that the sandbox always accepts, and always declines. */
  accepted: string;
  declined: string;
  /** One that waits for the customer. */
  needsAction?: string;
  /** One that stays open until `settle` ends it. */
  pending?: string;
  settle?: (orderId: string, kind: 'charge' | 'refund', outcome: string) => Promise<unknown>;
  /** How long a search lags here, if that is much less than the contract allows. */
  lagMs?: number;
  /** Counts an order's charges without the adapter. By default, the adapter's search does. */
  countCharges?: (orderId: string) => Promise<number>;
}

/**
 * What billing's guarantees need of a provider and its adapter. It tests what the adapter offers,
 * and the library's fallback for the rest. It moves money: use a sandbox.
 */
export function testProviderContract(sandbox: Sandbox) {
  const { create, accepted, declined, needsAction, pending, settle, countCharges } = sandbox;
  let provider: any;
  let window: KeyWindow;
  beforeAll(() => {
    provider = create();
    window = new KeyWindow(provider, new EffectSettings());
  });

  /** Runs only if the adapter has these methods. `keys` stands for idempotency keys. */
  const offering = (needs: string[], name: string, body: () => Promise<void>) =>
    test(name, async ({ skip }) => {
      const { hasKeys } = await window.terms();
      const lacks = needs.filter((need) => !(need === 'keys' ? hasKeys : provider[need]));
      skip(lacks.length > 0, `no ${lacks.join(', ')}`);
      await body();
    });

  function callFor(request, reference = `${request.kind}:${randomUUID()}`) {
    const call = { key: randomBytes(32).toString('hex'), reference, request, state: undefined };
    return Object.assign(call, { save: async (state) => void (call.state = state) });
  }
  const newCharge = (paymentMethod = accepted) =>
    callFor({
      kind: 'charge',
      paymentId: randomUUID(),
      orderId: `contract-${randomUUID()}`, // The audit would take a UUID for an order that is lost.
      customerId: 'cus_contract',
      amount: 2500,
      currency: 'EUR',
      paymentMethod,
    });
  const refundOf = ({ request }, { id }) => callFor({ ...request, kind: 'refund', chargeId: id });
  /** The same call after a restore, which has taken the adapter's state. */
  const forgetting = (call, changes = {}) =>
    Object.assign(callFor({ ...call.request, ...changes }, call.reference), { key: call.key });

  /** Asks again while the provider says that a request under the key is running. */
  async function settled(ask) {
    for (; ; await sleep(100)) {
      const answer = await ask();
      if (answer?.kind !== 'running') return answer;
    }
  }
  const send = (call) => settled(() => provider.send(call));

  async function succeed(call) {
    const answer = await send(call);
    expect(answer).toMatchObject({ kind: 'succeeded', receipt: { matches: true } });
    return answer.receipt;
  }

  const lagMs = async () => sandbox.lagMs ?? (await window.terms()).lookupLagMs;

  /** Searches once, after the lag. Billing takes that answer as proof. */
  async function found(call) {
    await sleep(await lagMs());
    return (await provider.search(call)).filter(({ unrelated }) => !unrelated);
  }

  async function expectCharges(call, count) {
    if (countCharges) expect(await countCharges(call.request.orderId)).toBe(count);
    else if (provider.search) expect(await found(call)).toHaveLength(count);
  }

  /** Has the library work on an effect until it rests. `firstSend` stands in for the first request. */
  async function work(effect, firstSend?) {
    const adapter = Object.create(provider);
    for (const name of ['send', 'lookup', 'close', 'search', 'retrieve', 'cancel'])
      adapter[name] = provider[name]?.bind(provider);
    adapter.send = (call) => {
      const once = firstSend;
      firstSend = undefined;
      return once ? once(call) : provider.send(call);
    };
    const inReachSince = new Date(0);
    const terms = async () => ({ ...(await window.terms()), lookupLagMs: await lagMs() });
    const save = async (change) => void (effect = { ...effect, ...change });
    while (effect.dueAt) {
      await sleep(Math.max(0, effect.dueAt - Date.now()));
      const leased = (effect = { ...effect, version: effect.version + 1 });
      const lease = { keep: async () => {}, save };
      const result = await new Attempt(leased, adapter, { terms, lease, inReachSince }).run();
      const report = { leased, inReachSince, calls: [], result };
      effect = afterAttempt(effect, report, new Date(), inReachSince);
    }
    return effect;
  }
  const effectFor = ({ reference, request }) => newEffect(reference, request);
  const lose = () => Promise.reject(new Error('The connection was lost'));

  describe.concurrent('the provider contract', { timeout: 900_000 }, () => {
    test('a charge gives a receipt, and a declined one moves no money', async () => {
      const [good, bad] = [newCharge(), newCharge(declined)];
      expect(Date.parse((await succeed(good)).createdAt)).not.toBeNaN();
      expect(await send(bad)).toMatchObject({ kind: 'declined' });
      await Promise.all([expectCharges(good, 1), expectCharges(bad, 0)]);
    });

    offering(['keys'], 'it keeps keys for longer than a search lags', async () => {
      expect((await window.terms()).windowMs).toBeGreaterThan(0);
    });

    offering(['keys'], 'one key charges once, at the same time or after a restore', async () => {
      const call = newCharge();
      const [first, ...others] = await Promise.all([succeed(call), succeed(call), succeed(call)]);
      expect([...others, await succeed(forgetting(call))]).toEqual([first, first, first]);
      await expectCharges(call, 1);
    });

    offering(['keys'], 'a used key refuses another amount', async () => {
      const call = newCharge();
      await succeed(call);
      expect(await send(forgetting(call, { amount: 9900 }))).toMatchObject({ kind: 'rejected' });
      await expectCharges(call, 1);
    });

    offering(['keys'], 'a declined key stays declined', async () => {
      const call = newCharge(declined);
      expect([await send(call), await send(call)]).toMatchObject([
        { kind: 'declined' },
        { kind: 'declined' },
      ]);
    });

    offering(['keys'], 'one key refunds once', async () => {
      const charge = newCharge();
      const refund = refundOf(charge, await succeed(charge));
      expect(await succeed(refund)).toEqual(await succeed(refund));
    });

    offering(['lookup'], 'a lookup charges nothing, and returns what its key did', async () => {
      const call = newCharge();
      expect(await provider.lookup(call)).toBeUndefined();
      await expectCharges(call, 0);
      const receipt = await succeed(call);
      expect(await provider.lookup(forgetting(call))).toEqual({ kind: 'succeeded', receipt });
    });

    offering(['close'], 'a closed key cannot charge, however late its request', async () => {
      const call = newCharge();
      expect(await provider.close(call)).toMatchObject({ kind: 'spent' });
      expect((await send(forgetting(call))).kind).toMatch(/spent|declined/);
      await expectCharges(call, 0);
    });

    offering(['close'], 'closing a key that has charged returns the charge', async () => {
      const call = newCharge();
      const receipt = await succeed(call);
      expect(await provider.close(forgetting(call))).toEqual({ kind: 'succeeded', receipt });
    });

    offering(['search'], 'a search needs no key, and tells if an amount differs', async () => {
      const call = newCharge();
      const receipt = await succeed(call);
      const other = callFor({ ...call.request, amount: 9900 }, call.reference);
      expect(await found(other)).toEqual([{ ...receipt, matches: false }]);
    });

    offering(['search'], 'a refund is found only for the charge that it names', async () => {
      const own = newCharge();
      const other = callFor(own.request);
      const refund = refundOf(other, await succeed(other));
      const unsent = refundOf(own, await succeed(own));
      const { id } = await succeed(refund);
      expect(await Promise.all([found(refund), found(unsent)])).toMatchObject([[{ id }], []]);
    });

    offering(['retrieve'], 'a receipt names its effect, and shows if it is undone', async () => {
      const call = newCharge();
      const receipt = await succeed(call);
      expect(receipt.reference).toBe(call.reference);
      expect(await provider.retrieve(call, receipt.id)).toEqual({ kind: 'succeeded', receipt });
      await succeed(refundOf(call, receipt));
      expect((await provider.retrieve(call, receipt.id)).receipt.undone).toBe(true);
    });

    if (needsAction)
      offering(['cancel'], 'a charge that waits for the customer can be cancelled', async () => {
        const call = newCharge(needsAction);
        const { id, ...answer } = await send(call);
        expect(answer).toEqual({ kind: 'accepted', data: { nextAction: expect.any(Object) } });
        expect(await provider.cancel(call, id)).toMatchObject({ kind: 'declined' });
        expect(await provider.retrieve(call, id)).toMatchObject({ kind: 'declined' });
        await expectCharges(call, 0);
      });

    if (pending && settle)
      offering(['search', 'listEvents'], 'a late outcome is listed as an event', async () => {
        const call = newCharge(pending);
        const { kind, id } = await send(call);
        expect([kind, await found(call)]).toMatchObject(['accepted', [{ id, pending: true }]]);
        await settle(call.request.orderId, 'charge', 'succeeded');
        const hints: unknown[] = [];
        for (let page: any = { hasMore: true }; page.hasMore; hints.push(...page.hints))
          page = await provider.listEvents(page.cursor);
        const hint = { reference: call.reference, objectId: id, succeeded: true };
        expect(hints).toContainEqual(expect.objectContaining(hint));
        expect(await provider.retrieve(call, id)).toMatchObject({ kind: 'succeeded' });
      });

    test('a lost reply is found, or else left to a person, with one charge', async () => {
      const call = newCharge();
      const { status } = await work(effectFor(call), (sent) => provider.send(sent).then(lose));
      const canFind = (await window.terms()).hasKeys || provider.search;
      expect(status).toBe(canFind ? 'succeeded' : 'review');
      await expectCharges(call, 1);
    });

    test('a lost request is sent again only under a key', async () => {
      const [call, { hasKeys }] = [newCharge(), await window.terms()];
      expect((await work(effectFor(call), lose)).status).toBe(hasKeys ? 'succeeded' : 'review');
      await expectCharges(call, hasKeys ? 1 : 0);
    });

    test('a cancellation never calls a charge void that it did not know of', async () => {
      const call = newCharge();
      const before = effectFor(call);
      await work(before);
      const unsure = { ...before, status: 'unknown', sent: true };
      const { status } = await work(afterCancel(unsure, new Date(), new Date()));
      const canFind = provider.search || provider.lookup || provider.close;
      expect(status).toBe(canFind ? 'succeeded' : 'review');
    });

    offering(['search'], 'a cancellation of what was never sent ends with no charge', async () => {
      const call = newCharge();
      const { status } = await work(afterCancel(effectFor(call), new Date(), new Date()));
      expect(status).toBe('aborted');
      await expectCharges(call, 0);
    });
  });
}
