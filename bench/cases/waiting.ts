import { apiOf } from '../../tools/stack/clients.js';
import { demand } from '../harness/audit.js';
import { createPartitioner, placed, send } from '../harness/backlog.js';
import { Deployment, PAIRS } from '../harness/deployment.js';
import { now, PATIENT, share, until, type Lab } from '../harness/lab.js';
import { sustain } from '../harness/sustain.js';
import { peakRss } from '../harness/usage.js';
import { counted } from '../results.js';

const TABLE = 'From POST to paid, beside messages that keep failing';

/** Healthy orders, while the same handler fails on no other events, on few and on many. */
export async function waiting(lab: Lab): Promise<void> {
  for (const count of [0, share(lab, 1000), share(lab, 10)]) {
    await Deployment.run(lab, PAIRS.ours, (deployment) => beside(deployment, count));
  }
}

async function beside(deployment: Deployment, count: number): Promise<void> {
  const { stack, kafka, results } = deployment.lab;
  const row = counted(count, 'waiting');
  const add = (column: string, value: number): unknown => results.add(TABLE, row, column, [value]);
  const rowsOf = (source: string): Promise<number> =>
    deployment.ask('billing', `SELECT count(*) FROM ${source}`);
  async function secondsUntilWaiting(
    wanted: number,
    cause: () => Promise<unknown>,
  ): Promise<number> {
    const start = now();
    await cause();
    const isReached = async (): Promise<boolean> => (await rowsOf('waiting_messages')) === wanted;
    await until(`${wanted} waiting messages`, isReached, PATIENT);
    return (now() - start) / 1000;
  }

  await deployment.sql(
    'billing',
    `ALTER TABLE payments ADD CONSTRAINT bug CHECK (customer_id <> 'unlucky')`,
  );
  const producer = kafka.producer({ createPartitioner });
  await producer.connect();
  const storing = await secondsUntilWaiting(count, () =>
    send(producer, 'orders.events', count, () => placed({ customerId: 'unlucky' })),
  );
  await producer.disconnect();
  results.addRate(TABLE, row, 'Orders a second', await sustain(deployment));
  add("Billing's peak RSS in MB", await peakRss(stack, 'billing'));
  if (count === 0) return;

  await stack.stop('orders'); // It has none of these orders, and would park their outcomes.
  await deployment.sql('billing', 'ALTER TABLE payments DROP CONSTRAINT bug');
  // As an operator would, so that the figure holds no back-off.
  const retry = (): Promise<unknown> =>
    apiOf(stack, 'billing').post('/ops/waiting-messages/retry', {});
  add('Seconds to fail and be stored', storing);
  add('Seconds to be applied after the fix', await secondsUntilWaiting(0, retry));
  const applied = await rowsOf(`payments WHERE customer_id = 'unlucky'`);
  demand(applied === count, `${count} messages waited, but ${applied} were applied`);
}
