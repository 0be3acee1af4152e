import { expect, test } from 'vitest';
import { z } from 'zod';
import { toPublish } from './payload.js';

const publish = (shape, input) => {
  const schema = z.object(shape);
  return toPublish({ type: 'note.taken', schema } as any, input, schema.parse(input));
};
const cents = z.number().transform((euros) => euros * 100);

test.for([
  ['a default', { n: z.number().default(1) }, {}, { n: 1 }],
  [
    'a time',
    { at: z.coerce.date() },
    { at: new Date(0), secret: 1 },
    { at: '1970-01-01T00:00:00.000Z' },
  ],
  ['a bigint', { n: z.string().transform(BigInt) }, { n: '7', secret: 1 }, { n: '7' }],
  [
    'a one-way transform',
    { lines: z.array(z.object({ cents })) },
    { lines: [{ cents: 2, secret: 1 }], secret: 1 },
    { lines: [{ cents: 2 }] },
  ],
] as const)(
  'with %s, consumers read what the producer meant, and no unknown field leaves',
  ([, shape, input, published]) => {
    expect(publish(shape, input)).toEqual(published);
  },
);

test('a payload that no consumer could read is refused', () => {
  expect(() => publish({ at: z.date() }, { at: new Date() })).toThrow('z.coerce.date()');
});
