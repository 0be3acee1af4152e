import { beforeAll, expect, test } from 'vitest';
import { Chaos } from '../tools/chaos/chaos.js';
import { healthy, stack } from './support/system.js';

beforeAll(() => stack.up());

test(
  'a short chaos run loses nothing and charges nothing twice',
  { timeout: 300_000 },
  async () => {
    // Each of these seven faults is dealt once.
    const only = /^(restore|promote|lock|fail|kill billing )/;
    const chaos = new Chaos(stack, { seed: 6, orders: 2000, faults: 7, only, log: () => {} });
    const result = await chaos.run();
    expect(result).toMatchObject({
      ok: true,
      requests: 2000,
      pending: 0,
      lost: 0,
      duplicated: 0,
      orphaned: 0,
      mismatched: 0,
      examples: [],
    });
    expect(result.lateOutcomes).toBeGreaterThan(10);
    await healthy();
  },
);
