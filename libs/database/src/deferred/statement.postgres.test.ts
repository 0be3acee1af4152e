import * as fc from 'fast-check';
import { Column, Entity, PrimaryColumn } from 'typeorm';
import { afterAll, expect, test } from 'vitest';
import { emptyDatabase } from '../../../../test/support/database.js';
import { MONEY } from '../columns.js';
import { createDataSource } from '../data-source.js';
import { Database } from '../database.js';

class Address {
  @Column('text') city!: string;
}

@Entity('samples')
class Sample {
  @PrimaryColumn('int') id!: number;
  @Column('text', { nullable: true }) text!: string | null;
  @Column('char', { length: 3 }) code!: string;
  @Column('varchar', { length: 3 }) short!: string;
  @Column('text', { array: true }) tags!: string[];
  @Column('enum', { enum: ['red', 'green'] }) darkColour!: string;
  @Column('boolean') flag!: boolean;
  @Column(MONEY) amount!: number;
  @Column('bytea') bytes!: Buffer;
  @Column('json', { nullable: true }) json!: unknown;
  @Column('timestamptz') time!: Date;
  @Column(() => Address) address!: Address;
}

const config = { DATABASE_URL: await emptyDatabase(), DATABASE_POOL_SIZE: 2 };
const source = createDataSource(config, [{ entities: [Sample], migrations: [] }]);
await (await source.initialize()).synchronize();
const database = new Database(source);
afterAll(() => source.destroy());

const text = fc.oneof(
  fc.string({ unit: 'grapheme' }),
  fc.constantFrom('NULL', '"', '\\', '{a,b}', "'); --", '\r\n'),
);
const sample = fc.record(
  {
    text: fc.option(text),
    code: fc.constantFrom('EUR', 'USD'),
    short: fc.string({ maxLength: 3 }),
    tags: fc.array(text),
    darkColour: fc.constantFrom('red', 'green'),
    flag: fc.boolean(),
    amount: fc.maxSafeInteger(),
    bytes: fc.uint8Array().map((bytes) => Buffer.from(bytes)),
    json: fc.json().map((json) => JSON.parse(JSON.stringify(JSON.parse(json)))),
    time: fc.date({ min: new Date(0), max: new Date('9999'), noInvalidDate: true }),
    address: fc.record({ city: text }, { noNullPrototype: true }),
  },
  { noNullPrototype: true },
);
const read = () => database.read((manager) => manager.find(Sample, { order: { id: 'ASC' } }));

test('what is inserted or updated later reads back as it was given', async () => {
  const property = fc.asyncProperty(fc.array(fc.tuple(sample, sample)), async (pairs) => {
    await database.query('DELETE FROM samples');
    for (const [index, write] of (['insertLater', 'updateLater'] as const).entries()) {
      const rows = pairs.map((pair, id) => ({ id, ...pair[index]! }));
      await database.transaction(async (tx) => rows.forEach((row) => tx[write](Sample, row)));
      expect(await read()).toEqual(rows);
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 30 });
});

test.for(['code', 'short'])('a %s that is too long is refused, not cut', async (column) => {
  const row = { ...fc.sample(sample, { seed: 1 })[0], id: -1, [column]: 'four' };
  const writing = database.transaction(async (tx) => tx.insertLater(Sample, row));
  await expect(writing).rejects.toThrow('value too long');
});
