import { createDataSource, Database, DatabaseSettings } from '@app/database';
import { Inbox, NonRetryableError, TryLater } from '@app/inbox';
import { Outbox, outboxSchema } from '@app/outbox';
import { Controller } from '@nestjs/common';
import { randomUUID } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { newConsumer } from './support/consumer.js';
import { expectPaidOnce, place } from './support/orders.js';
import { caughtUp, connector, metric, stack, until } from './support/system.js';

/** A service whose one handler does `before`, and then writes its note. */
async function service(before, options = {}) {
  const consumer = await newConsumer();
  @Controller()
  class Notes {
    @Inbox(consumer.NoteTaken, { scope: 'notes', intent: (event) => event, ...options })
    async take(event, tx) {
      await before(event);
      await consumer.write(tx, event);
    }
  }
  const start = () => consumer.start(Notes);
  return { ...consumer, start, api: await start() };
}

const waiting = async (api) => (await api.get('/ops/waiting-messages')).items.toReversed();
const reasons = async (api) => (await waiting(api)).map(({ reason }) => reason);
const letters = async (api) => (await api.get('/ops/dead-letters')).items;

test('slow handlers of different keys run side by side, even in one partition', async () => {
  // None returns until five are running.
  let [running, release] = [0, undefined as any];
  const fiveRun = new Promise((resolve) => (release = resolve));
  const { api, send, notes } = await service(() => (++running === 5 && release(), fiveRun));
  await send('a:1', 'b:1', 'c:1', 'd:1', 'e:1');
  await until(async () => (await notes()).length, 5);
  expect([running, await waiting(api)]).toEqual([5, []]);
});

test.for([{}, { sharedTransaction: true }])(
  'a handler that hangs holds up its own key and no other, with %j',
  async (options) => {
    let release;
    const hang = new Promise((resolve) => (release = resolve));
    onTestFinished(() => release());
    const { api, send, notes } = await service(({ text }) => text === 'hangs' && hang, options);
    await send('a:hangs', 'a:2', 'b:1');
    await until(notes, ['b:1']);
    await send('c:1');
    await until(notes, ['b:1', 'c:1']);
    // Its transaction has not timed out yet, so its offset must not have moved.
    expect(await waiting(api)).toEqual([]);
    expect(
      (await api.get('/ops/consumer')).partitions.find((each) => each.partition === 0).committed,
    ).toBe(0);
    release();
    await until(notes, ['b:1', 'c:1', 'a:hangs', 'a:2']);
  },
);

test('a handler that hangs on more messages than fit in memory does not stop the fetching', async () => {
  let release;
  const hang = new Promise((resolve) => (release = resolve));
  onTestFinished(() => release());
  const { api, send, notes } = await service(() => hang);
  await send(...Array.from({ length: 1500 }, (_, key) => `${key}:1`));
  await send(...Array.from({ length: 1500 }, (_, key) => `later${key}:1`));
  await until(async () => (await metric(api, 'inbox_waiting_messages')) > 2900, true);
  release();
  await until(async () => (await notes()).length, 3000);
  expect(await letters(api)).toEqual([]);
});

test('after a deploy that throws on everything, each key is applied in order with no operator', async () => {
  let broken = true;
  const { api, start, send, notes } = await service(() => {
    if (broken) throw new Error('A bad deploy');
  });
  await send('a:1', 'b:1', 'a:2');
  await until(async () => (await waiting(api)).filter(({ failures }) => failures > 3).length, 2);
  await caughtUp(api);
  expect((await reasons(api)).toSorted()).toEqual(['behind', 'retrying', 'retrying']);
  expect(await metric(api, 'inbox_waiting_messages{reason="retrying"}')).toBe(2);
  expect(await metric(api, 'inbox_oldest_failure_seconds')).toBeGreaterThan(0);

  // They outlive a rebalance and the process that stored them, and still hold their keys.
  const next = await start();
  await api.close();
  await send('a:3');
  await until(async () => (await waiting(next)).length, 4);
  broken = false;
  await until(async () => (await notes()).length, 4);
  expect((await notes()).filter((note) => note.startsWith('a'))).toEqual(['a:1', 'a:2', 'a:3']);
  await until(() => waiting(next), []);
  expect(await letters(next)).toEqual([]);
});

test("a key's order holds while its first event says to try later, until an operator retries it", async () => {
  let ready = false;
  const { api, send, notes } = await service(
    ({ text }) => {
      if (text === 'first' && !ready) throw new TryLater('Not yet', { afterMs: 3_600_000 });
    },
    { sharedTransaction: true, retryForMs: 7_200_000 },
  );
  await send('a:first', 'a:second');
  await until(() => reasons(api), ['retrying', 'behind']);
  await send('b:1');
  await until(notes, ['b:1']);

  const [first, second] = await waiting(api);
  expect(first.error).toBe('Not yet');
  expect(Date.parse(first.dueAt) - Date.now()).toBeGreaterThan(3_500_000);
  expect((await api.send('POST', `/ops/waiting-messages/${second.id}/retry`)).status).toBe(409);
  ready = true;
  await api.post(`/ops/waiting-messages/${first.id}/retry`);
  await until(notes, ['b:1', 'a:first', 'a:second']);
});

test('a key goes on once its failing message is a dead letter: at once, after the bound, or by hand', async () => {
  const errors = {
    never: new NonRetryableError('Never'),
    always: new Error('Always'),
    later: new TryLater('Later', { afterMs: 3_600_000 }),
  };
  const { api, send, notes } = await service(
    ({ text }) => {
      if (errors[text]) throw errors[text];
    },
    { retryForMs: 500 },
  );
  await send('a:never', 'a:2', 'b:always', 'b:2', 'c:later', 'c:2');
  await until(notes, ['a:2', 'b:2']);
  await api.post(
    `/ops/waiting-messages/${(await api.get('/ops/waiting-messages?reason=retrying')).items[0].id}/park`,
  );
  await until(notes, ['a:2', 'b:2', 'c:2']);
  expect((await letters(api)).map(({ reason, error }) => `${reason} ${error}`)).toEqual([
    'failed Later',
    'failed Always',
    'failed Never',
  ]);
});

test('a scheduled event commits with its transaction, is handled once at its time, and holds up nothing', async () => {
  const { api, NoteTaken, rows, notes } = await service(() => {});
  const source = await createDataSource(new DatabaseSettings(stack.environment('orders')), [
    outboxSchema,
  ]).initialize();
  onTestFinished(() => source.destroy());
  // The order service's report on Kafka would go on listing this test's topic.
  onTestFinished(async () => {
    await connector('PUT', 'topics/reset');
    await expectPaidOnce(await place());
  });
  const [producer, notBefore] = [new Database(source), new Date(Date.now() + 6000)];
  const add = (tx, text, more = {}) =>
    new Outbox().add(tx, {
      type: NoteTaken,
      operation: { id: randomUUID(), time: new Date() },
      payload: { key: 'a', text },
      ...more,
    });

  const rolledBack = producer.transaction(async (tx) => {
    add(tx, 'never', { notBefore });
    await tx.query('SELECT 1 / 0');
  });
  await expect(rolledBack).rejects.toThrow('zero');
  await producer.transaction(async (tx) => {
    const operation = { id: randomUUID(), time: new Date() };
    add(tx, 'later', { notBefore, operation });
    add(tx, 'later', { notBefore, operation });
    add(tx, 'next year', { notBefore: new Date(Date.now() + 3e10) });
    add(tx, 'now');
  });

  await until(notes, ['a:now', 'a:later']);
  await until(() => reasons(api), ['scheduled']);
  expect((await rows())[1].at.getTime()).toBeGreaterThanOrEqual(notBefore.getTime());
  expect(await notes()).toHaveLength(2);
});
