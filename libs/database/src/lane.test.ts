import fc from 'fast-check';
import { expect, test } from 'vitest';
import { DatabaseUnavailable, Overloaded } from './errors.js';
import { Lane } from './lane.js';

test('a stream commits its good items once and in order, and stops at an outage', async () => {
  const items = fc.array(
    fc.nat(9).map((roll) => roll === 0),
    { maxLength: 60, size: 'max' },
  );
  const property = fc.asyncProperty(items, fc.nat(30), async (isBad, outageAt) => {
    const committed: number[] = [];
    let runs = 0;
    const lane = new Lane('stream', async (group: number[]) => {
      if (runs++ === outageAt) throw new DatabaseUnavailable('down');
      if (group.some((item) => isBad[item])) throw new Error('bad');
      committed.push(...group);
      return group;
    });
    const results = await Promise.allSettled(isBad.map((_, item) => lane.add(item)));
    const outage = results.findIndex((each: any) => each.reason instanceof DatabaseUnavailable);
    const reached = [...isBad.keys()].slice(0, outage < 0 ? undefined : outage);
    expect(committed).toEqual(reached.filter((item) => !isBad[item]));
    expect(results.flatMap((each) => (each.status === 'fulfilled' ? each.value : []))).toEqual(
      committed,
    );
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

test('a queue of requests that is too long refuses the rest', async () => {
  const lane = new Lane('requests', async (group: number[]) => group);
  const results = await Promise.allSettled(
    Array.from({ length: 2100 }, (_, item) => lane.add(item)),
  );
  expect(results.filter((each: any) => each.reason instanceof Overloaded)).toHaveLength(100);
});
