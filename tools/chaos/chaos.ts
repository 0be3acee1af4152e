import { audit, type Audit, type OrderView } from '@app/audit';
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { apisOf } from '../stack/clients.js';
import type { Stack } from '../stack/stack.js';
import { Customers } from './customers.js';
import { planFaults } from './faults.js';
import { resolveReviews } from './operator.js';
import { seeded } from './random.js';

export interface ChaosOptions {
  seed: number;
  orders: number;
  faults: number;
  log: (line: string) => void;
}

export interface ChaosResult extends Audit {
  cancelled: number;
  approved: number;
}

const CLIENTS = 32;
const RECOVERY_MS = 120_000;
const RATE = 0.005;
const FAULT_RATES = {
  requestLost: RATE,
  replyLost: RATE,
  badGateway: RATE,
  errorAfterCharge: RATE,
  errorNoCharge: RATE / 5,
  slow: RATE / 20,
};

/** Places orders while faults strike, waits for the dust to settle, and audits the ledgers. */
export async function runChaos(
  stack: Stack,
  { seed, orders, faults, log }: ChaosOptions,
): Promise<ChaosResult> {
  const apis = apisOf(stack);
  const over = new AbortController();
  const customers = new Customers(
    apisOf(stack, 10_000).orders,
    `chaos-${randomUUID().slice(0, 8)}`,
    seed,
    over.signal,
  );
  const isOurs = ({ customerId }: { customerId: string }): boolean => customers.isOurs(customerId);
  let [started, approved] = [0, 0];

  /** Polls for a bounded time. A component that is down counts as "not yet". */
  async function eventually(
    condition: () => Promise<unknown>,
    limitMs = RECOVERY_MS,
  ): Promise<boolean> {
    for (const deadline = Date.now() + limitMs; Date.now() < deadline; await sleep(250)) {
      if (await condition().catch(() => false)) return true;
    }
    return false;
  }
  async function isFlowing(): Promise<unknown> {
    approved += await resolveReviews(apis.billing, isOurs);
    return Promise.all([apis.orders.get('/health/pipeline'), apis.billing.get('/health/pipeline')]);
  }
  async function hasSettled(): Promise<boolean> {
    await isFlowing();
    for (const status of ['pending', 'cancelling']) {
      if ((await apis.orders.all<OrderView>(`/orders?status=${status}`)).some(isOurs)) return false;
    }
    return true;
  }
  async function placeUpTo(total: number): Promise<void> {
    const client = async (): Promise<void> => {
      while (started < total) await customers.order(started++);
    };
    await Promise.all(Array.from({ length: CLIENTS }, client));
  }

  await stack.addReplica('billing', 'billing-2');
  const components = stack.names.filter((name) =>
    /^(postgres|connect|orders|provider|billing(-2)?|kafka(-\d)?)$/.test(name),
  );
  await stack.start('billing-2');
  await apis.provider.expect('PUT', '/control', {
    body: { seed, latencyMs: 20, faultRates: FAULT_RATES },
  });
  try {
    const random = seeded(seed);
    for (const [index, fault] of planFaults(stack, components, apis, faults, random).entries()) {
      const share = Math.ceil((orders * (index + 1)) / faults);
      const midway = started + (share - started) * (0.3 + 0.5 * random());
      const giveUp = setTimeout(() => over.abort(), 2 * RECOVERY_MS);
      // Each fault strikes in the middle of its share of the orders, while they are in flight.
      await Promise.all([
        placeUpTo(share),
        (async (): Promise<void> => {
          while (started < midway) await sleep(5);
          log(
            `fault ${index + 1}/${faults}, ${customers.accepted.length}/${orders} orders: ${fault.name}`,
          );
          if (!(await eventually(() => fault.strike().then(() => true))))
            throw new Error(`Cannot ${fault.name}`);
        })(),
      ]).finally(() => clearTimeout(giveUp));
      // One time in four, the next fault comes before the system has recovered from this one.
      if (over.signal.aborted || (random() < 0.75 && !(await eventually(isFlowing)))) {
        throw new Error(`No recovery after: ${fault.name}`);
      }
    }
    log('waiting for every order to end');
    await eventually(hasSettled, RECOVERY_MS + 5 * orders);
    log('auditing');
    const result = await audit(apis, {
      accepted: customers.accepted,
      customers: (id) => customers.isOurs(id),
      graceMs: 0,
    });
    const ok = result.ok && result.pending === 0 && result.orders === orders;
    return { ...result, ok, cancelled: customers.cancelled, approved };
  } finally {
    over.abort();
    await apis.provider.send('DELETE', '/control').catch(() => {});
    await stack.stop('billing-2');
  }
}
