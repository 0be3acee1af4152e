import type { OrderView } from '@app/audit';
import { randomUUID } from 'node:crypto';
import { twoBooks } from '../../system/system.js';
import { until } from '../../system/until.js';
import { short } from '../recording.js';
import type { Run } from '../run.js';
import type { Scenario } from '../scenario.js';
import { accepted, checkLedgers, ends, published, reaches, where } from './steps.js';

/** No other order of the run has this total, so billing can tell which one to fail. */
const UNLUCKY_TOTAL = 1300;

export const handlerFails: Scenario = {
  name: 'handler-fails',
  title: 'A handler fails',
  summary: 'The handler throws on one order. It is retried from Postgres, and others pass it.',
  alone: true,
  async play(run) {
    const { system, customerId } = run;
    run.afterwards(() => system.disarmCrashes('billing'));
    await system.failHandler(`${customerId}",${UNLUCKY_TOTAL}`); // As they stand in the intent.
    const items = [{ sku: 'book', quantity: 1, unitPrice: UNLUCKY_TOTAL }];
    const body = { ...twoBooks(customerId), items };
    const unlucky = accepted(run, await system.orders.post('/orders', body, randomUUID()));
    const [publication] = await published(run, unlucky);
    const first = await until('the handler to fail', () => system.retrying(unlucky));
    run.step(`Its handler throws at ${where(publication!)}: ${first.error}`, first);

    const others = await placeBehind(run, publication!.partition);
    for (const order of others) await reaches(run, 'paid', order);
    const waiting = await system.retrying(unlucky);
    run.step(`Order ${short(others.at(-1)!.id)} comes behind it in that partition, and is paid`);
    run.check('Still retrying when passed', waiting !== undefined, true);

    await system.disarmCrashes('billing');
    run.step(`The handler is fixed. Failed attempts so far: ${waiting?.failures}`, waiting);
    await ends(run, 'paid', unlucky);
    run.check('Dead letters', (await run.tracer.letters(unlucky.operationId)).length, 0);
    await checkLedgers(run, [unlucky, ...others]);
    return 'One order waited, and no other';
  },
};

/** An order's ID picks its partition, so it may take several to get one into this partition. */
async function placeBehind(run: Run, partition: number): Promise<OrderView[]> {
  const body = twoBooks(run.customerId);
  const order = await run.system.orders.post<OrderView>('/orders', body, randomUUID());
  run.report.orderIds.unshift(order.id); // The console follows the last.
  const [publication] = await published(run, order);
  return [
    order,
    ...(publication!.partition === partition ? [] : await placeBehind(run, partition)),
  ];
}
