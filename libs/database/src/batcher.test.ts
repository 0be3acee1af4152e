import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { Batcher } from './batcher.js';
import { BatchFailed, DatabaseBusy, DatabaseUnavailable, Overloaded } from './errors.js';

test('each good item commits once, whichever of its neighbours fail or block', async () => {
  const kinds = fc.array(
    fc.constantFrom('good', 'good', 'good', 'good', 'fails', 'blocks', 'suspect'),
    {
      maxLength: 60,
      size: 'max',
    },
  );
  const property = fc.asyncProperty(kinds, async (kindOf) => {
    const committed: number[] = [];
    const together = async (items: number[]) => {
      const bad = items.map((item) => kindOf[item]).find((kind) => kind !== 'good');
      // A suspect may be innocent.
      if (bad === 'suspect') throw new BatchFailed(new Set(items.filter((item) => item % 3 === 0)));
      if (bad) throw bad === 'blocks' ? new DatabaseBusy('locked') : new Error('bad');
      committed.push(...items);
      return items;
    };
    const batcher = new Batcher(
      { together, alone: async (item) => ({ result: together([item]).then(([only]) => only) }) },
      3,
    );
    const results = await Promise.allSettled(kindOf.map((_, item) => batcher.add(item)));
    const good = [...kindOf.keys()].filter((item) => kindOf[item] === 'good');
    expect(committed.toSorted((a, b) => a - b)).toEqual(good);
    expect(results.flatMap((each) => (each.status === 'fulfilled' ? each.value : []))).toEqual(
      good,
    );
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

test('an outage fails every waiting item at once, and blames none', async () => {
  let runs = 0;
  const down = () => (runs++, Promise.reject(new DatabaseUnavailable('down')));
  const batcher = new Batcher({ together: down, alone: down }, 3);
  const results = await Promise.allSettled(Array.from({ length: 900 }, () => batcher.add(1)));
  expect([runs, results.every((each: any) => each.reason instanceof DatabaseUnavailable)]).toEqual([
    1,
    true,
  ]);
});

test.for(['add', 'addAlone'])(
  'a queue of requests that is too long refuses the rest: %s',
  async (add) => {
    const runner = { together: async (items) => items, alone: async (item) => ({ result: item }) };
    const batcher = new Batcher(runner, 1, { callersWait: true });
    const results = await Promise.allSettled(
      Array.from({ length: 2100 }, (_, item) => batcher[add](item)),
    );
    expect(
      results.filter((each: any) => each.reason instanceof Overloaded).length,
    ).toBeGreaterThanOrEqual(99);
    expect(results[1999]).toMatchObject({ status: 'fulfilled' });
  },
);
