import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { foreignOrder, parked, placed, publish, record } from '../../../test/support/events.js';
import { expectPaidOnce, place } from '../../../test/support/orders.js';
import {
  billing,
  kafka,
  orders,
  stack,
  unique,
  until,
  withAdmin,
} from '../../../test/support/system.js';
import { PartitionWriter } from '../partition-writer.js';

const input = 'orders.events';

/** Gives a test a customer, a consumer group and an output topic of its own. */
async function setUp({ onTestFinished, task }) {
  const [customerId, groupId, output] = [unique('cus'), unique('enricher'), unique('enriched')];
  await withAdmin(async (admin) => {
    await admin.createTopics({
      topics: [{ topic: output, numPartitions: 1 }],
      waitForLeaders: false,
    });
    // It starts after whatever earlier tests have published.
    const partitions = await admin.fetchTopicOffsets(input);
    await admin.setOffsets({ groupId, topic: input, partitions });
  });
  onTestFinished(() => withAdmin((admin) => admin.deleteTopics({ topics: [output] })));

  function start(trap?) {
    const imports = ['tsx', ...(trap ? ['./examples/enricher/test/trap.ts'] : [])];
    const env = {
      KAFKA_BROKERS: stack.environment('orders').KAFKA_BROKERS,
      KAFKA_GROUP_ID: groupId,
      OUTPUT_TOPIC: output,
      TRAP: `${trap} ${customerId}`,
    };
    const argv = [...imports.map((each) => `--import=${each}`), 'examples/enricher/main.ts'];
    const child = execa(process.execPath, argv, { env, all: true, reject: false });
    let log = '';
    child.all.on('data', (chunk) => (log += chunk));
    onTestFinished(async () => {
      child.kill('SIGKILL');
      await child;
      if (task.result?.state === 'fail') console.log(log);
    });
    return {
      signal: (name) => child.kill(name),
      says: (text) => until(() => log, expect.stringContaining(text)),
    };
  }

  /** A list that fills with this customer's outputs. */
  async function watch(readUncommitted) {
    const seen: any[] = [];
    const reader = kafka.consumer({
      groupId: unique('reader'),
      readUncommitted,
      maxWaitTimeInMs: 200,
    });
    await reader.connect();
    onTestFinished(() => reader.disconnect());
    await until(() => reader.subscribe({ topic: output, fromBeginning: true }), undefined);
    await reader.run({
      async eachMessage({ message }) {
        const value = JSON.parse(String(message.value));
        if (value.customerId === customerId) seen.push(value);
      },
    });
    return seen;
  }
  const [committed, written] = await Promise.all([watch(false), watch(true)]);

  /** What a `read_committed` reader has seen, once it sees the output of a later input. */
  async function finalOutputs() {
    await until(() => written.length > 0, true);
    const last = foreignOrder({ customerId });
    await publish([{ ...placed(last), partition: written[0].input.partition }]);
    await until(() => committed.at(-1)?.orderId, last.id);
    return committed.slice(0, -1);
  }

  return { route: { groupId, input, output }, customerId, start, committed, written, finalOutputs };
}

describe.concurrent('the enricher', () => {
  test.for(['before', 'after'])(
    'killed %s its commit, yields one output',
    async (moment, context) => {
      const { customerId, start, written, finalOutputs } = await setUp(context);
      const order = await place({ customerId });
      await start(`${moment} SIGKILL`).says('Trapped');
      start();

      expect(await finalOutputs()).toMatchObject([{ orderId: order.id, displayAmount: '€25.00' }]);
      // The log holds the aborted copy too. Only `read_committed` hides it.
      const copies = written.filter(({ orderId }) => orderId === order.id);
      expect(copies.length).toBeGreaterThanOrEqual(moment === 'before' ? 2 : 1);
    },
  );

  test('frozen before its commit, is fenced when it wakes, and then works on', async (context) => {
    const { customerId, start, written, committed, finalOutputs } = await setUp(context);
    const order = await place({ customerId });
    const frozen = start('before SIGSTOP');
    await frozen.says('Trapped');
    const successor = start();
    await until(() => written.length >= 2, true);

    frozen.signal('SIGCONT');
    await frozen.says('old epoch');
    await until(() => committed.length, 1);
    successor.signal('SIGTERM');
    expect(await finalOutputs()).toMatchObject([{ orderId: order.id }]);
  });

  test('takes an event that Debezium published twice for two inputs', async (context) => {
    const { customerId, start, committed, finalOutputs } = await setUp(context);
    const order = await place({ customerId });
    await orders.post('/ops/outbox/republish', { aggregateId: order.id });
    start();
    await until(() => committed.length, 2);
    await expectPaidOnce(order); // Billing's inbox takes them for one.

    const { id: orderId, operationId } = order;
    const outputs = await finalOutputs();
    expect(outputs).toMatchObject([
      { orderId, operationId },
      { orderId, operationId },
    ]);
    expect(outputs[0].input).not.toEqual(outputs[1].input);
  });

  test('passes over records that are not placed orders', async (context) => {
    const { customerId, start, finalOutputs } = await setUp(context);
    const [broken, order] = [foreignOrder(), foreignOrder({ customerId, currency: 'jpy' })];
    const records = [
      { ...placed(broken), value: '{' },
      record('order.gift-wrapped', broken, {}),
      placed(order),
    ];
    await publish(records.map((each) => ({ ...each, partition: 0 })));
    await start().says('Passing over');

    expect(await finalOutputs()).toMatchObject([{ orderId: order.id, displayAmount: '¥2,500' }]);
    const letter = await parked(billing, broken.operationId);
    await billing.post(`/ops/dead-letters/${letter.id}/discard`);
  });

  test('skips what the last owner committed after the consumer had read its offset', async (context) => {
    const { route, customerId, committed } = await setUp(context);
    const records = Array.from({ length: 250 }, (_, index) => {
      const { value, headers } = placed(foreignOrder({ customerId }));
      const bytes = Object.entries(headers).map(([name, text]) => [name, Buffer.from(text)]);
      return {
        offset: String(1e9 + index),
        value: Buffer.from(value),
        headers: Object.fromEntries(bytes),
      };
    });
    await withAdmin(async (admin) => {
      for (const fetched of [records.slice(0, 10), records]) {
        await until(() => {
          const owner = new PartitionWriter(kafka, admin, route, 0);
          return owner.write(fetched as any).finally(() => owner.close());
        }, undefined);
      }
    });
    await until(
      () => committed.map((each) => each.input.offset),
      records.map(({ offset }) => offset),
    );
  });
});
