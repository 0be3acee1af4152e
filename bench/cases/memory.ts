import { setTimeout as sleep } from 'node:timers/promises';
import { demand } from '../harness/audit.js';
import { createPartitioner, event, send } from '../harness/backlog.js';
import { Deployment, PAIRS, type Role } from '../harness/deployment.js';
import { now, share, type Lab } from '../harness/lab.js';
import { measure, repeat } from '../harness/load.js';
import { seededId, seedPending } from '../harness/seed.js';
import { peakRss } from '../harness/usage.js';
import { cpuOf } from '../results.js';

/** A service is watched until it has drained its backlog, or for this many windows. */
const WINDOWS_TO_WATCH = 6;

export async function memory(lab: Lab): Promise<void> {
  await Deployment.run(lab, PAIRS.ours, idle);
  for (const count of [share(lab, 10), share(lab, 1)]) {
    await Deployment.run(lab, { ...PAIRS.ours, withoutOutbox: true }, (each) =>
      backlog(each, count),
    );
  }
}

async function idle(deployment: Deployment): Promise<void> {
  const { lab } = deployment;
  const ms = lab.options.seconds * 1000;
  await sleep(lab.options.warmUp * 1000);
  // A hundredth of a core is 10 µs in each millisecond.
  const windows = await repeat(lab, () => measure(deployment, () => sleep(ms, ms * 10)));
  for (const [name, samples] of cpuOf(windows)) {
    if (['load', 'other', 'idle'].includes(name)) continue;
    lab.results.add('Idle', name, '% of a core', samples);
  }
}

/** Each service starts afresh, and finds its backlog waiting. */
async function backlog(deployment: Deployment, count: number): Promise<void> {
  const { stack, kafka, options, results } = deployment.lab;
  for (const name of ['orders', 'billing', 'provider']) await stack.stop(name);
  await stack.start('provider');
  await seedPending(deployment, count);
  const producer = kafka.producer({ createPartitioner });
  await producer.connect();
  for (const [topic, type, suffix] of [
    ['orders.events', 'order.placed', ''],
    ['payments.events', 'payment.succeeded', ':succeeded'],
  ] as const) {
    await send(producer, topic, count, (n) =>
      event(type, seededId('operation', n) + suffix, { orderId: seededId('order', n) }),
    );
  }
  await producer.disconnect();

  const add = (row: string, what: string, value: number): unknown =>
    results.add('Draining a backlog', row, `${what} of ${count.toLocaleString('en')}`, [value]);
  const drainedBy: Record<Role, string> = {
    orders: `SELECT ${count} - count(*) FROM orders WHERE status = 'pending'`,
    billing: `SELECT count(*) FROM payments WHERE status = 'succeeded'`,
  };
  for (const role of deployment.roles) {
    await deployment.start(role);
    const end = now() + options.seconds * 1000 * WINDOWS_TO_WATCH;
    let drained = 0;
    while (drained < count && now() < end) {
      await sleep(2000);
      drained = await deployment.ask(role, drainedBy[role]);
    }
    add(role, 'Peak RSS in MB, backlog', await peakRss(stack, role));
    add(role, 'Events done,', drained);
    await stack.stop(role);
    const letters = await deployment.ask(role, 'SELECT count(*) FROM dead_letters');
    demand(drained > 0 && letters === 0, `${role} did ${drained} events and parked ${letters}`);
  }
  add('provider', 'Peak RSS in MB, backlog', await peakRss(stack, 'provider'));
  const twice = 'SELECT count(*) - count(DISTINCT reference) FROM movements';
  demand((await deployment.ask('provider', twice)) === 0, 'an order was charged twice');
}
