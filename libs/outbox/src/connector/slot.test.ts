import { expect, test } from 'vitest';
import { hasPublished } from './slot.js';

const then = { streamer: 7, confirmed: '50', written: '100', settledBefore: new Date() };

test.for([
  ['has confirmed more than was written', { confirmed: '101' }, true],
  ['has not caught up', { confirmed: '100' }, false],
  ['is another stream, perhaps after a new slot', { confirmed: '900', streamer: 8 }, false],
  ['has stopped', { confirmed: '900', streamer: null }, false],
] as const)('the evidence, when the connector %s', ([, changes, allowed]) => {
  expect(hasPublished(then, { ...then, ...changes })).toBe(allowed);
});
