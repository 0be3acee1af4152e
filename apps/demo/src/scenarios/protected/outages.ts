import type { OrderView } from '@app/audit';
import { SECOND, type CrashPoint } from '@app/service';
import { setTimeout as sleep } from 'node:timers/promises';
import { ORDER_EVENTS } from '../../system/records.js';
import { until } from '../../system/until.js';
import type { Run } from '../run.js';
import type { Scenario } from '../scenario.js';
import { replays } from './duplicates.js';
import { ends, paid, checkLedgers, consumed, place, published } from './steps.js';

/** Places an order on which billing kills itself. Its supervisor starts it again. */
async function crashOn(run: Run, point: CrashPoint): Promise<OrderView> {
  run.afterwards(() => run.system.disarmCrashes('billing'));
  await run.system.armCrash('billing', point, run.customerId);
  const order = await place(run);
  await until(
    'billing to die. Has another replica taken the order?',
    async () => !(await isArmed(run).catch(() => false)),
  );
  run.step(`Billing dies by SIGKILL at ${point}`);
  return order;
}

/** Only the process that was armed says yes. */
async function isArmed({ system, customerId }: Run): Promise<boolean> {
  const { items } = await system.billing.get<{ items: { match: string }[] }>('/ops/crash-points');
  return items.some(({ match }) => match === customerId);
}

async function restarted(run: Run): Promise<void> {
  await until('billing to restart', async () => !(await isArmed(run)));
  run.step("A new process is up. It waits for the dead one's partitions and leases to run out");
}

export const crashBeforeOffsetCommit: Scenario = {
  name: 'crash-before-offset-commit',
  title: 'Crash before the offset',
  summary: 'Billing commits to Postgres and dies before it tells Kafka. The record comes again.',
  alone: true,
  async play(run) {
    const order = await crashOn(run, 'before-offset-commit');
    const { publications, progress } = await run.tracer.leg(order, ORDER_EVENTS, 'billing');
    run.step(
      `The record is at offset ${publications[0]?.offset}, and the group will resume at ${progress.committed}`,
      progress,
    );
    run.check('Offset moved before the crash', progress.passed, false);
    await restarted(run);
    await consumed(run, publications[0]!);
    const replayed = await replays(run);
    run.step(`Kafka delivers it again, and the new process counts ${replayed} as applied already`);
    await paid(run, order);
    run.check('Recognised by the inbox', replayed > 0, true);
    await checkLedgers(run, [order]);
    return 'Delivered twice, charged once';
  },
};

export const crashAfterCharge: Scenario = {
  name: 'crash-after-charge',
  title: 'Crash after the charge',
  summary:
    'The money moves, and billing dies before it can write that down. It asks before it sends.',
  alone: true,
  async play(run) {
    const order = await crashOn(run, 'after-provider-call');
    const { charges } = await run.system.ledger(order.id);
    const { status } = await run.system.orders.get<OrderView>(`/orders/${order.id}`);
    run.step(`The provider holds ${charges.length} charge, and the order is ${status}`, charges);
    await restarted(run);
    const made = await ends(run, 'paid', order);
    run.check('First call after the restart', made.at(-1)?.calls[0], 'lookup');
    await checkLedgers(run, [order]);
    return 'The charge was found, not repeated';
  },
};

export const replyLost: Scenario = {
  name: 'reply-lost',
  title: 'The reply is lost',
  summary:
    'The provider charges and drops the connection. Billing calls that unknown, and looks it up.',
  async play(run) {
    const order = await place(run, 'pm_reply_lost');
    const made = await ends(run, 'paid', order);
    run.check('First outcome', made[0]?.outcome, 'unknown');
    run.check('Keys used', new Set(made.map(({ key }) => key)).size, 1);
    await checkLedgers(run, [order]);
    return 'No reply, one charge';
  },
};

export const connectorPaused: Scenario = {
  name: 'connector-paused',
  title: 'Nothing can be published',
  summary: 'Debezium is paused. Orders are still accepted, and their events wait in the outbox.',
  alone: true,
  async play(run) {
    const { system } = run;
    run.afterwards(() => system.setConnector('resume'));
    await system.setConnector('pause');
    run.step(`The connector is paused. /health/pipeline says: ${await system.trouble('orders')}`);
    const orders = [await place(run), await place(run)];
    await sleep(1.5 * SECOND); // Many times what a publication takes, and long enough to be watched.
    const early = (await Promise.all(orders.map((order) => published(run, order, 0)))).flat();
    run.step(`Kafka holds ${early.length} records for them`);
    await system.setConnector('resume');
    run.step('The connector resumes where it left the write-ahead log');
    await paid(run, ...orders);
    run.check('Published while paused', early.length, 0);
    await checkLedgers(run, orders);
    return 'Delayed, and nothing lost';
  },
};
