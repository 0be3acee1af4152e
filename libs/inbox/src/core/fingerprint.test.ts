import canonicalize from 'canonicalize';
import * as fc from 'fast-check';
import { hash } from 'node:crypto';
import { expect, test } from 'vitest';
import { fingerprint } from './fingerprint.js';

test('the order of keys does not change a fingerprint, and any value does', async () => {
  const intents = fc.dictionary(fc.string(), fc.jsonValue(), { minKeys: 1 });
  const property = fc.property(intents, (intent) => {
    const entries = Object.entries(intent);
    expect(fingerprint(Object.fromEntries(entries.toReversed()))).toBe(fingerprint(intent));
    const [key, value] = entries[0]!;
    expect(fingerprint({ ...intent, [key]: [value] })).not.toBe(fingerprint(intent));
  });
  await fc.assert(property, { seed: 1 });
});

test('a fingerprint agrees with an implementation of RFC 8785', async () => {
  const values = fc.oneof(
    fc.jsonValue({ stringUnit: 'binary' }),
    fc.date(),
    fc.constant(undefined),
  );
  const keys = fc.oneof(fc.string({ unit: 'binary' }), fc.nat().map(String));
  const property = fc.property(
    fc.oneof(fc.dictionary(keys, values), fc.array(values)),
    (intent) => {
      expect(fingerprint(intent)).toBe(hash('sha256', canonicalize(intent)!));
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 500 });
});

test('an intent that JSON cannot hold is refused', () => {
  for (const value of [NaN, Infinity, 1n]) expect(() => fingerprint([value])).toThrow('safely');
});

test('a fingerprint is part of the stored format', () => {
  expect(fingerprint({ b: [1, 'é'], a: null })).toBe(
    'f8f17faab95c024891d173fa43442b0e52007736a1f36715ac721ab22deeefc5',
  );
});
