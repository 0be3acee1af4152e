import { expect, test } from 'vitest';
import { runChaos } from '../tools/chaos/chaos.js';
import { healthy, stack } from './support/system.js';

test(
  'a short chaos run loses nothing and charges nothing twice',
  { timeout: 300_000 },
  async () => {
    const result = await runChaos(stack, { seed: 6, orders: 2000, faults: 5, log: () => {} });
    expect(result).toMatchObject({
      ok: true,
      orders: 2000,
      pending: 0,
      lost: 0,
      duplicated: 0,
      mismatched: 0,
    });
    await healthy();
  },
);
