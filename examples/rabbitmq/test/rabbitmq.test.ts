import { connect } from 'amqplib';
import { afterAll, expect, inject, test } from 'vitest';
import { foreignOrder, lettersOf, parked, placed } from '../../../test/support/events.js';
import { expectChargedOnce } from '../../../test/support/orders.js';
import { billing, pipeline, stack, until } from '../../../test/support/system.js';

const connection = await connect(inject('rabbitmq'));
const channel = await connection.createConfirmChannel();
afterAll(() => connection.close());

async function publish(...records) {
  for (const { value, headers } of records) {
    channel.sendToQueue('orders.events', Buffer.from(value), { headers, persistent: true });
  }
  await channel.waitForConfirms();
}

const logLines = (...texts) =>
  stack
    .process('billing')
    .output()
    .split('\n')
    .filter((line) => texts.every((text) => line.includes(text))).length;

/** How often the inbox has met an order with this outcome. */
const outcomes = (order, kind) => logLines(order.operationId, `order.placed ${kind}`);

/** Publishes a record that kills billing at a point, once. */
async function crashOn(point, order, record = placed(order)) {
  const crashes = logLines('Crashing on purpose');
  await billing.post('/ops/crash-points', { point, match: order.customerId });
  await publish(record);
  await until(() => logLines('Crashing on purpose'), crashes + 1);
  await stack.start('billing');
}

test('an order that arrives three times is charged once', async () => {
  const order = foreignOrder();
  await publish(placed(order), placed(order), placed(order));
  await until(() => outcomes(order, 'replayed'), 2);
  await expectChargedOnce(order);
});

test('killed between its commit and the acknowledgement, billing charges once', async () => {
  const order = foreignOrder();
  await crashOn('before-offset-commit', order);
  await until(() => outcomes(order, 'replayed'), 1);
  await expectChargedOnce(order);
});

test('killed before its commit, billing has acknowledged nothing, and loses nothing', async () => {
  const order = foreignOrder();
  await crashOn('before-commit', order);
  await expectChargedOnce(order);
  expect(outcomes(order, 'replayed')).toBe(0);
});

test('a conflict is parked once, though it is delivered twice, and blocks nothing', async () => {
  const [order, next] = [foreignOrder(), foreignOrder()];
  await publish(placed(order));
  await expectChargedOnce(order);

  await crashOn('before-offset-commit', order, placed(order, { amount: 9999 }));
  await until(() => logLines(order.operationId, 'Parked as conflict'), 2);
  await publish(placed(next));
  await expectChargedOnce(next);
  expect(await lettersOf(billing, order.operationId)).toMatchObject([
    { reason: 'conflict', occurrence: { queue: 'orders.events' } },
  ]);
  await expectChargedOnce(order);
});

test('a message that is not JSON is parked with its bytes', async () => {
  const order = foreignOrder();
  await publish({ ...placed(order), value: '{"orderId":' });
  expect(await parked(billing, order.operationId)).toMatchObject({
    reason: 'invalid',
    preview: '{"orderId":',
  });
});

test('while the database is down, a message waits, and health says so', async () => {
  const order = foreignOrder();
  await stack.stop('postgres');
  await publish(placed(order));
  await until(
    async () => (await pipeline(billing)).down.rabbitmq?.message,
    expect.stringContaining('is waiting'),
  );
  await stack.start('postgres');
  await expectChargedOnce(order);
  expect(await lettersOf(billing, order.operationId)).toEqual([]);
});
