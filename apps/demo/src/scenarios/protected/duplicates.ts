import { SECOND } from '@app/service';
import { ORDER_EVENTS, placedAgain } from '../../system/records.js';
import { until } from '../../system/until.js';
import { short } from '../recording.js';
import type { Run } from '../run.js';
import type { Scenario } from '../scenario.js';
import { paid, checkLedgers, consumed, place, placeAndPay, published, where } from './steps.js';

/** How many `order.placed` records billing's present process has recognised as applied before. */
export async function replays(run: Run): Promise<number> {
  const metrics = await run.system.billing.get<string>('/metrics');
  const sample = /^inbox_operations_total\{scope="billing\.charge",outcome="replayed"\} (\d+)/m;
  return Number(sample.exec(metrics)?.[1] ?? 0);
}

export const duplicatePublication: Scenario = {
  name: 'duplicate-publication',
  title: 'Published twice',
  summary: 'Debezium publishes an outbox row again, as it does after a crash. The inbox knows it.',
  async play(run) {
    const order = await placeAndPay(run);
    await run.system.orders.post('/ops/outbox/republish', { aggregateId: order.id });
    const publications = await published(run, order, 2);
    for (const each of publications)
      run.step(`Event ${short(each.eventId)} is at ${where(each)}`, each);
    await consumed(run, publications.at(-1)!);
    run.step('Billing has committed its offset past both');
    run.check('Event IDs', new Set(publications.map(({ eventId }) => eventId)).size, 1);
    run.check('Dead letters', (await run.tracer.letters(order.operationId)).length, 0);
    await checkLedgers(run, [order]);
    return 'Two records, one charge';
  },
};

export const twoEventsOneOperation: Scenario = {
  name: 'two-events-one-operation',
  title: 'Two events, one operation',
  summary: 'The same charge is asked for under a new event ID. The inbox goes by the operation ID.',
  async play(run) {
    const order = await placeAndPay(run);
    const [second] = await run.broker.publish(ORDER_EVENTS, placedAgain(order));
    const publications = await published(run, order, 2);
    for (const each of publications) {
      run.step(
        `Event ${short(each.eventId)} asks for operation ${short(each.operationId)}, at offset ${each.offset}`,
        each,
      );
    }
    await consumed(run, second!);
    run.step('Billing has committed its offset past both');
    run.check('Event IDs', new Set(publications.map(({ eventId }) => eventId)).size, 2);
    run.check('Dead letters', (await run.tracer.letters(order.operationId)).length, 0);
    await checkLedgers(run, [order]);
    return 'Two events, one charge';
  },
};

export const replayTopic: Scenario = {
  name: 'replay-topic',
  title: 'The topic is replayed',
  summary: "An operator rewinds billing's consumer, and it reads orders that it has charged.",
  alone: true,
  async play(run) {
    const to = new Date(Date.now() - SECOND);
    const orders = [await place(run), await place(run), await place(run)];
    await paid(run, ...orders);
    const before = await replays(run);
    const rewinding = await run.system.billing.post('/ops/consumer/rewind', { to });
    run.step('Billing is rewound to before the first of them', rewinding);
    await until('the rewind', async () => {
      const state = await run.system.billing.get<{ rewinding: unknown[] }>('/ops/consumer');
      return state.rewinding.length === 0 && (await replays(run)) - before >= orders.length;
    });
    for (const order of orders) await consumed(run, (await published(run, order)).at(-1)!);
    run.step(`It reads ${(await replays(run)) - before} orders again, and finds each in its inbox`);
    await checkLedgers(run, orders);
    return 'Read twice, charged once';
  },
};
