import type { Provider } from '@app/effects';
import { randomBytes, randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { beforeAll, describe, expect, test } from 'vitest';
import type { Transfer } from '../../apps/billing/src/payments/transfer.js';

interface Sandbox {
  create: () => Provider<Transfer>;
  /** Payment methods that the sandbox always accepts, and always declines. */
  accepted: string;
  declined: string;
}

const newKey = () => randomBytes(32).toString('hex');

/** What billing's guarantees need of a provider and its adapter. It moves money: use a sandbox. */
export function testProviderContract({ create, accepted, declined }: Sandbox) {
  let provider: Provider<Transfer>;
  beforeAll(() => void (provider = create()));

  const newCharge = (paymentMethod = accepted) => ({
    key: newKey(),
    request: {
      kind: 'charge' as const,
      paymentId: randomUUID(),
      orderId: randomUUID(),
      customerId: 'cus_contract',
      amount: 2500,
      currency: 'EUR',
      paymentMethod,
    },
  });

  /** Asks again while the provider says that a request under the key is running. */
  async function settled(ask) {
    for (; ; await sleep(100)) {
      const answer = await ask();
      if (answer?.kind !== 'running') return answer;
    }
  }

  async function succeed(call) {
    const answer = await settled(() => provider.send(call));
    expect(answer).toMatchObject({ kind: 'succeeded', receipt: { matches: true } });
    return answer.receipt;
  }

  /** Searches once, after the lag that the contract states. Billing takes that answer as proof. */
  async function found(call) {
    await sleep((await provider.contract()).lookupLagMs);
    return provider.search(call);
  }

  describe.concurrent('the provider contract', { timeout: 300_000 }, () => {
    test('it keeps keys for longer than a search lags', async () => {
      const { keyRetentionMs, lookupLagMs } = await provider.contract();
      expect(keyRetentionMs).toBeGreaterThan(lookupLagMs);
    });

    test('one key charges once, sent at the same time or again later', async () => {
      const call = newCharge();
      const [first, ...others] = await Promise.all([succeed(call), succeed(call), succeed(call)]);
      expect([...others, await succeed(call)]).toEqual([first, first, first]);
      expect(Date.parse(first.createdAt)).not.toBeNaN();
      expect(await found(call)).toEqual([first]);
    });

    test('a used key refuses another amount', async () => {
      const call = newCharge();
      const receipt = await succeed(call);
      const other = { ...call, request: { ...call.request, amount: 9900 } };
      expect(await provider.send(other)).toMatchObject({ kind: 'rejected' });
      expect(await found(call)).toEqual([receipt]);
    });

    test('a lookup charges nothing, and returns what its key did', async () => {
      const call = newCharge();
      expect(await provider.lookup(call)).toBeUndefined();
      expect(await found(call)).toEqual([]);
      const receipt = await succeed(call);
      expect(await provider.lookup(call)).toEqual({ kind: 'succeeded', receipt });
    });

    test('a closed key cannot charge, however late its request arrives', async () => {
      const call = newCharge();
      expect(await provider.close(call)).toMatchObject({ kind: 'spent' });
      expect(await provider.send(call)).toMatchObject({ kind: 'spent' });
      expect(await found(call)).toEqual([]);
    });

    test('closing a key that has charged returns the charge', async () => {
      const call = newCharge();
      const receipt = await succeed(call);
      expect(await provider.close(call)).toEqual({ kind: 'succeeded', receipt });
    });

    test('a search finds a charge under any key, and tells if its amount differs', async () => {
      const call = newCharge();
      const receipt = await succeed(call);
      const other = { key: newKey(), request: { ...call.request, amount: 9900 } };
      expect(await found(other)).toEqual([{ ...receipt, matches: false }]);
    });

    test('a declined charge moves no money, and stays declined', async () => {
      const call = newCharge(declined);
      expect(await settled(() => provider.send(call))).toMatchObject({ kind: 'declined' });
      expect(await provider.send(call)).toMatchObject({ kind: 'declined' });
      expect(await found(call)).toEqual([]);
    });

    test('one key refunds once, and a search keeps refunds apart from charges', async () => {
      const charge = newCharge();
      const charged = await succeed(charge);
      const request = { ...charge.request, kind: 'refund' as const, chargeId: charged.id };
      const refund = { key: newKey(), request };
      const refunded = await succeed(refund);
      expect(await succeed(refund)).toEqual(refunded);
      expect(await Promise.all([found(charge), found(refund)])).toEqual([[charged], [refunded]]);
    });

    test('a refund counts only for the charge that it names', async () => {
      const { request } = newCharge();
      const refundOf = ({ id }) => ({
        key: newKey(),
        request: { ...request, kind: 'refund' as const, chargeId: id },
      });
      const own = await succeed({ key: newKey(), request });
      await succeed(refundOf(await succeed({ key: newKey(), request })));
      expect((await found(refundOf(own))).filter(({ unrelated }) => !unrelated)).toEqual([]);
    });
  });
}
