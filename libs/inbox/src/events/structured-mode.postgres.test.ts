import { Database } from '@app/database';
import { defineEvent } from '@app/events';
import { Controller } from '@nestjs/common';
import { CloudEvent, Kafka } from 'cloudevents';
import { randomUUID } from 'node:crypto';
import { afterAll, expect, test } from 'vitest';
import { z } from 'zod';
import { libraries, ownDataSource, startPlainApp } from '../../../../test/support/plain-app.js';
import { Deliveries, Inbox } from '../index.js';

const schema = z.object({ id: z.string(), text: z.string() });
const Noted = defineEvent({ type: 'noted', aggregate: 'notes', key: ({ id }) => id, schema });

@Controller()
class Notes {
  @Inbox(Noted, { scope: 'notes', intent: (event) => event })
  note(event: any, tx) {
    return tx.query('INSERT INTO notes VALUES ($1, $2)', [event.id, event.text]);
  }
}

const { app, deliver } = await startPlainApp({
  imports: [await ownDataSource(), ...libraries()],
  controllers: [Notes],
});
afterAll(() => app.close());
const database = app.get(Database);
await database.query('CREATE TABLE notes (id text, text text)');

const TYPE = { 'content-type': 'application/cloudevents+json' };

function newEvent() {
  const id = randomUUID();
  const operation = { operationid: id, operationtime: new Date().toISOString() };
  return {
    specversion: '1.0',
    id,
    type: 'noted',
    source: '/test',
    ...operation,
    data: { id, text: 'é€' },
  };
}

async function send(headers, value) {
  const occurrence = { at: randomUUID() };
  await app.get(Deliveries).deliver('test', [
    {
      occurrence,
      key: null,
      value: Buffer.from(typeof value === 'string' ? value : JSON.stringify(value)),
      headers: Object.entries<any>(headers).map(([name, text]) => [name, Buffer.from(text)]),
    },
  ]);
  const letters = `SELECT error, operation_id FROM dead_letters WHERE occurrence->>'at' = $1`;
  return database.query(letters, [occurrence.at]);
}

const notesOf = ({ id }) => database.query('SELECT text FROM notes WHERE id = $1', [id]);

test.for<[string, (event) => any]>([
  ['as the SDK writes it', (event) => Kafka.structured(new CloudEvent(event))],
  ['without headers', (value) => ({ headers: {}, value })],
  [
    'with its attributes as headers too',
    (value) => ({
      headers: { 'Content-Type': 'Application/CloudEvents+JSON', ce_id: value.id },
      value,
    }),
  ],
  [
    'with its data in base64',
    ({ data, ...rest }) => ({
      headers: TYPE,
      value: { ...rest, data_base64: Buffer.from(JSON.stringify(data)).toString('base64') },
    }),
  ],
])('an event in structured mode, %s, is applied, and its binary twin is not', async ([, write]) => {
  const event = newEvent();
  const { headers, value } = write(event);
  expect(await send(headers, value)).toEqual([]);
  expect(await notesOf(event)).toEqual([{ text: 'é€' }]);

  await deliver(Noted, event.data, { id: event.operationid, time: new Date(event.operationtime) });
  expect(await notesOf(event)).toHaveLength(1);
});

test('a scheduled event in structured mode waits', async () => {
  const event = newEvent();
  await send({ ...TYPE, 'not-before': new Date(Date.now() + 3_600_000).toISOString() }, event);
  expect(await notesOf(event)).toEqual([]);
  expect(await database.query('SELECT operation_id FROM waiting_messages')).toEqual([
    { operation_id: event.operationid },
  ]);
});

test.for<[string, object, (event) => any]>([
  ['operationid: Attribute is missing', TYPE, (event) => ({ ...event, operationid: null })],
  ['The value does not fit its schema', TYPE, (event) => ({ ...event, data: undefined })],
  ['has data and data_base64', TYPE, (event) => ({ ...event, data_base64: 'e30=' })],
  ['ce_type: Has two values', { ...TYPE, ce_type: 'other' }, (event) => event],
  ['The value is not JSON', TYPE, () => '{'],
  [
    'cloudevents-batch+json is not',
    { 'content-type': 'application/cloudevents-batch+json' },
    (event) => [event],
  ],
])('an event in structured mode is parked: %s', async ([error, headers, change]) => {
  const event = newEvent();
  expect(await send(headers, change(event))).toMatchObject([
    { error: expect.stringContaining(error) },
  ]);
  expect(await notesOf(event)).toEqual([]);
});

test('a dead letter in structured mode is found by its operation ID', async () => {
  const event = newEvent();
  expect(await send(TYPE, { ...event, data: 1 })).toMatchObject([
    { operation_id: event.operationid },
  ]);
});
