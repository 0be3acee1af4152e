import { CloudEvent, Kafka } from 'cloudevents';
import { expect, test } from 'vitest';
import { readTopic } from './support/events.js';
import { expectPaidOnce, place } from './support/orders.js';
import { orders } from './support/system.js';

test('the CloudEvents SDK reads the records that Debezium writes', async () => {
  const order = await place();
  await expectPaidOnce(order);
  const [row] = (await orders.get(`/ops/outbox?aggregateId=${order.id}`)).items;

  async function eventOn(topic) {
    const { key, value, headers } = (await readTopic(topic)).find(
      (each) => String(each.key) === order.id,
    );
    // kafkajs gives bytes, and the SDK takes text. It has no word for a header without a value.
    const texts = Object.entries(headers)
      .filter(([, bytes]) => bytes)
      .map(([name, bytes]) => [name, String(bytes)]);
    const message = {
      key: String(key),
      value: String(value),
      body: String(value),
      headers: Object.fromEntries(texts),
    };
    const event = Kafka.toEvent(message) as CloudEvent<any>;
    expect(new CloudEvent({ ...event }).validate()).toBe(true);
    return event;
  }

  const money = { orderId: order.id, customerId: order.customerId, amount: 2500, currency: 'EUR' };
  const placed = await eventOn('orders.events');
  expect(placed).toMatchObject({
    specversion: '1.0',
    id: row.eventId,
    type: 'order.placed',
    source: '/orders',
    datacontenttype: 'application/json',
    operationid: order.operationId,
    data: { ...money, paymentMethod: 'pm_ok' },
  });
  expect(new Date(placed.time!)).toEqual(new Date(row.createdAt));
  expect(new Date(placed.operationtime as string)).toEqual(new Date(order.createdAt));
  expect(await eventOn('payments.events')).toMatchObject({
    type: 'payment.succeeded',
    source: '/billing',
    data: money,
  });
});
