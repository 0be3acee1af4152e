import { createDataSource, Database, migrate } from '@app/database';
import { defineEvent } from '@app/events';
import { afterAll, expect, test } from 'vitest';
import { z } from 'zod';
import { emptyDatabase } from '../../../test/support/database.js';
import { Outbox } from './outbox.js';
import { outboxSchema } from './outbox.schema.js';

const config = { DATABASE_URL: await emptyDatabase(), DATABASE_POOL_SIZE: 1 };
await migrate(config, [outboxSchema]);
const database = new Database(await createDataSource(config, [outboxSchema]).initialize());
afterAll(() => database.source.destroy());

const schema = z.object({ id: z.string(), text: z.string() });
const type = defineEvent({ type: 'note.taken', aggregate: 'notes', schema, key: ({ id }) => id });
const event = {
  type,
  operation: { id: 'op', time: new Date() },
  payload: { id: '1', text: 'hello' },
};
const outbox = new Outbox();

test.for([
  ['text: Invalid input', { payload: { id: '1', text: 7 } }],
  ['payloadBytes', { payload: { id: '1', text: 'x'.repeat(300_000) } }],
  ['key', { payload: { id: '', text: '' } }],
  ['operation.id', { operation: { id: 'x'.repeat(129), time: new Date() } }],
  ['operation.time', { operation: { id: 'op', time: new Date(NaN) } }],
  ['NUL', { payload: { id: '\0', text: '' } }],
] as const)(
  'an event that could not be published fails its transaction: %s',
  async ([cause, changes]) => {
    const adding = database.transaction(async (tx) => {
      outbox.add(tx, event);
      outbox.add(tx, { ...event, ...changes } as any);
    });
    await expect(adding).rejects.toThrow(cause);
    expect(await database.query('SELECT FROM outbox_events')).toEqual([]);
  },
);

test('an event cannot be added once its transaction has ended', async () => {
  const ended = await database.transaction(async (tx) => tx);
  expect(() => outbox.add(ended, event)).toThrow('has ended');
});
