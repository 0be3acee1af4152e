import { randomUUID } from 'node:crypto';
import type { Scenario } from '../scenario.js';
import {
  charge,
  chargesFor,
  Death,
  emptyTablesAfterwards,
  newReference,
  survive,
  Topic,
} from './sandbox.js';

export const naiveDualWrite: Scenario = {
  name: 'naive-dual-write',
  title: 'Commit, then publish',
  summary: 'With no outbox, the order and its event are two writes, and only the first may happen.',
  async play(run) {
    const { database, customerId } = run;
    emptyTablesAfterwards(run);
    const topic = await Topic.open<{ orderId: string }>(run);
    const [producer, read] = [await topic.producer(), await topic.reader()];

    async function placeOrder(orderId: string, dies: boolean): Promise<void> {
      await database.query('INSERT INTO naive_orders VALUES ($1, $2)', [customerId, orderId]);
      if (dies) throw new Death();
      await producer.send(topic.record({ orderId })); // Wrong: nothing remembers that this is owed.
    }

    const [first, second] = [newReference(), newReference()];
    await survive(placeOrder(first, true));
    run.step('The first order commits, and the code dies before it publishes', { orderId: first });
    await placeOrder(second, false);
    run.step('The second order commits, and is published', { orderId: second });
    const events = await read(1);
    for (const { orderId } of events) await charge(run, orderId, orderId);
    run.step(
      `The consumer reads ${events.length} event and charges it. No other will come`,
      events,
    );

    const orders = await database.query('SELECT id FROM naive_orders WHERE customer_id = $1', [
      customerId,
    ]);
    run.check('Orders', orders.length, 2);
    run.check(
      'Charges at the provider',
      [await chargesFor(run, first), await chargesFor(run, second)],
      [0, 1],
    );
    return 'An order that is never billed';
  },
};

export const naivePollingRelay: Scenario = {
  name: 'naive-polling-relay',
  title: 'Trust the idempotent producer',
  summary:
    'A relay publishes a row and dies before marking it. Idempotence ends with the producer.',
  async play(run) {
    const { database, customerId } = run;
    emptyTablesAfterwards(run);
    const topic = await Topic.open<{ eventId: string }>(run);
    const read = await topic.reader();

    async function relay(dies: boolean): Promise<void> {
      const producer = await topic.producer({ idempotent: true, maxInFlightRequests: 1 });
      const rows = await database.query<{ eventId: string }>(
        'SELECT event_id AS "eventId" FROM naive_outbox WHERE customer_id = $1 AND NOT sent',
        [customerId],
      );
      for (const row of rows) {
        await producer.send(topic.record(row)); // Wrong only in that its consumers have no inbox.
        if (dies) throw new Death();
        await database.query('UPDATE naive_outbox SET sent = true WHERE event_id = $1', [
          row.eventId,
        ]);
      }
    }

    await database.query('INSERT INTO naive_outbox VALUES ($1, $2)', [customerId, randomUUID()]);
    run.step('One row waits in the outbox');
    await survive(relay(true));
    run.step('The relay publishes it with an idempotent producer, and dies before marking it');
    await relay(false);
    run.step('The relay starts again, finds the row unmarked, and publishes it');
    const records = await read(2);
    for (const each of records)
      run.step(`Offset ${each.offset} came from producer ID ${each.producerId}`, each);

    run.check('Records', records.length, 2);
    run.check('Event IDs', new Set(records.map(({ eventId }) => eventId)).size, 1);
    run.check('Producer IDs', new Set(records.map(({ producerId }) => producerId)).size, 2);
    return 'One row, two records';
  },
};
