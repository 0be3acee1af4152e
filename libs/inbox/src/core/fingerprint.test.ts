import fc from 'fast-check';
import { expect, test } from 'vitest';
import { fingerprint } from './fingerprint.js';

test('the order of keys does not change a fingerprint, and any value does', () => {
  const intents = fc.dictionary(fc.string(), fc.jsonValue(), { minKeys: 1 });
  const property = fc.property(intents, (intent) => {
    const entries = Object.entries(intent);
    expect(fingerprint(Object.fromEntries(entries.toReversed()))).toBe(fingerprint(intent));
    const [key, value] = entries[0]!;
    expect(fingerprint({ ...intent, [key]: [value] })).not.toBe(fingerprint(intent));
  });
  fc.assert(property, { seed: 1 });
});

test('a fingerprint is part of the stored format', () => {
  expect(fingerprint({ b: [1, 'é'], a: null })).toBe(
    'f8f17faab95c024891d173fa43442b0e52007736a1f36715ac721ab22deeefc5',
  );
});
