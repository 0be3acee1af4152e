import { setTimeout as sleep } from 'node:timers/promises';
import { createPartitioner, placed, send } from '../harness/backlog.js';
import { Deployment, PAIRS } from '../harness/deployment.js';
import { now, type Lab } from '../harness/lab.js';
import { sustain } from '../harness/sustain.js';
import { peakRss } from '../harness/usage.js';

const TABLE = 'From POST to paid, beside messages that keep failing';

/** Healthy orders, before and while the same handler fails on a tenth of `--orders` other events. */
export function waiting(lab: Lab): Promise<void> {
  const { stack, kafka, options, results } = lab;
  const count = Math.round(options.orders / 10);
  return Deployment.run(lab, PAIRS.ours, async (deployment) => {
    async function measure(row: string): Promise<void> {
      results.addRate(TABLE, row, 'Orders a second', await sustain(deployment));
      results.add(TABLE, row, "Billing's peak RSS in MB", [await peakRss(stack, 'billing')]);
    }
    async function secondsUntilWaiting(wanted: number): Promise<number> {
      const start = now();
      const ask = 'SELECT count(*) FROM waiting_messages';
      while ((await deployment.ask('billing', ask)) !== wanted) await sleep(1000);
      return (now() - start) / 1000;
    }

    await deployment.sql(
      'billing',
      `ALTER TABLE payments ADD CONSTRAINT bug CHECK (customer_id <> 'unlucky')`,
    );
    await measure('none waiting');

    const row = `${count.toLocaleString('en')} waiting`;
    const producer = kafka.producer({ createPartitioner });
    await producer.connect();
    await send(producer, 'orders.events', count, () => placed({ customerId: 'unlucky' }));
    await producer.disconnect();
    const storing = await secondsUntilWaiting(count);
    await measure(row);

    await stack.stop('orders'); // It has none of these orders, and would park their outcomes.
    await deployment.sql('billing', 'ALTER TABLE payments DROP CONSTRAINT bug');
    results.add(TABLE, row, 'Seconds to fail and be stored', [storing]);
    results.add(TABLE, row, 'Seconds to be applied after the fix', [await secondsUntilWaiting(0)]);
  });
}
