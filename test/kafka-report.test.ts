import { ConfigResourceTypes } from 'kafkajs';
import { expect, onTestFinished, test } from 'vitest';
import { expectPaidOnce, place } from './support/orders.js';
import { billing, healthy, orders, stack, until, withAdmin } from './support/system.js';

const SINGLE_BROKER = ['orders.events', 'payments.events', 'the transaction log'].flatMap((of) => [
  `replication factor of ${of}`,
  `minimum in-sync replicas of ${of}`,
]);

const checksOf = async (service) => (await service.get('/ops/kafka')).checks;

/** What fails, apart from what one broker cannot pass. */
const faults = async (service) =>
  Object.fromEntries(
    (await checksOf(service))
      .filter(({ name, status }) => status === 'fail' && !SINGLE_BROKER.includes(name))
      .map(({ name, actual }) => [name, actual]),
  );

test('one broker is reported as unfit for production, and all else as right', async () => {
  await expectPaidOnce(await place());
  const passing = [
    'producer idempotence',
    'producer acks',
    'producer requests in flight',
    'consumer isolation',
    'consumer offset commits',
    'maximum transaction timeout',
    ...['unclean leader election', 'compaction', 'last stable offset gap'].flatMap((check) => [
      `${check} of orders.events`,
      `${check} of payments.events`,
    ]),
  ];
  for (const service of [orders, billing]) {
    await until(
      async () => Object.fromEntries((await checksOf(service)).map((each) => [each.name, each])),
      Object.fromEntries([
        ...passing.map((name) => [name, expect.objectContaining({ status: 'pass' })]),
        ...SINGLE_BROKER.map((name) => [
          name,
          expect.objectContaining({ status: 'fail', actual: '1' }),
        ]),
      ]),
    );
    expect((await service.get('/ops/kafka')).ok).toBe(false);
  }
});

test('reports that are read together do not disturb each other', async () => {
  const reading = async () => {
    for (let turn = 0; turn < 5; turn++) expect(await faults(billing)).toEqual({});
  };
  await Promise.all([reading(), reading(), reading()]);
});

test("a change to a topic's settings shows in the report", async () => {
  const resource = { type: ConfigResourceTypes.TOPIC, name: 'orders.events' };
  const alter = (settings) =>
    withAdmin((admin) => {
      const configEntries = Object.entries(settings).map(([name, value]) => ({ name, value }));
      return admin.alterConfigs({ resources: [{ ...resource, configEntries }] });
    });
  onTestFinished(async () => {
    await alter({});
    await until(() => faults(billing), {});
  });
  await alter({
    'cleanup.policy': 'compact,delete',
    'min.compaction.lag.ms': '3600000', // So that it takes nothing from the other tests.
    'unclean.leader.election.enable': 'true',
  });
  await until(() => faults(billing), {
    'compaction of orders.events': 'compact,delete',
    'unclean leader election of orders.events': 'true',
  });
});

test("a change to the connector's producer shows in the report", async () => {
  const patch = (idempotence, acks) =>
    until(async () => {
      const reply = await fetch(`${stack.url('connect')}/connectors/orders-outbox/config`, {
        method: 'PATCH',
        headers: { 'content-type': 'application/json' },
        body: JSON.stringify({
          'producer.override.enable.idempotence': idempotence,
          'producer.override.acks': acks,
        }),
      });
      return reply.status;
    }, 200);
  onTestFinished(async () => {
    await patch('true', 'all');
    await until(() => faults(orders), {});
    await expectPaidOnce(await place());
    await healthy();
  });
  await patch('false', '1');
  await until(() => faults(orders), { 'producer idempotence': 'false', 'producer acks': '1' });
});
