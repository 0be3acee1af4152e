import { audit, type Apis, type Audit, type OrderView } from '@app/audit';
import { OPEN_PAYMENT_STATUSES } from '@app/contracts';
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import type { FakeStripe } from '../fake-stripe/fake-stripe.js';
import { apisOf } from '../stack/clients.js';
import type { Stack } from '../stack/stack.js';
import { waitUntil } from '../stack/wait.js';
import { Bank } from './bank.js';
import { Customers } from './customers.js';
import { chargesOf, gatherEvidence } from './evidence.js';
import { planFaults, type Fault } from './faults.js';
import { resolveReviews } from './operator.js';
import { seeded, type Random } from './random.js';
import { judge, type Finding, type Kind } from './verdict.js';

export interface ChaosOptions {
  seed: number;
  orders: number;
  faults: number;
  /** Deals only the faults whose names match. */
  only?: RegExp | undefined;
  /** Takes the mock's place as the judge. Billing must have its variables. */
  stripe?: FakeStripe | undefined;
  log: (line: string) => void;
}

export interface ChaosResult extends Audit, Record<Kind, number> {
  requests: number;
  cancelled: number;
  approved: number;
  lateOutcomes: number;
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
/** A search lags by a minute, and any webhook may be lost, repeated or overtaken. */
const AT_STRIPE = {
  lookupLagMs: 60_000,
  faultRates: { ...FAULT_RATES, webhookLost: 0.05, webhookRepeated: 0.05, webhookLate: 0.05 },
};

/**
 * Places orders while faults strike, waits for the dust to settle, and audits the ledgers.
 * The stack needs `separateProvider`, or a failover would take the judge's ledger back too.
 */
export class Chaos {
  private readonly apis: Apis;
  private readonly customers: Customers;
  private readonly bank: Bank;
  private readonly random: Random;
  private readonly over = new AbortController();
  private approved = 0;
  private bankIsDone = false;

  constructor(
    private readonly stack: Stack,
    private readonly options: ChaosOptions,
  ) {
    const [name, { seed }] = [`chaos-${randomUUID().slice(0, 8)}`, options];
    this.apis = { ...apisOf(stack), ...(options.stripe && { provider: options.stripe.control }) };
    this.customers = new Customers(apisOf(stack, 10_000).orders, name, seed, this.over.signal);
    this.bank = new Bank(this.apis, this.customers);
    this.random = seeded(seed);
  }

  async run(): Promise<ChaosResult> {
    const { stack, apis, customers } = this;
    const { seed, orders, faults, only, stripe, log } = this.options;
    await stack.addReplica('billing', 'billing-2');
    await stack.start('billing-2');
    stripe?.sendWebhooksTo(apis.billing.url);
    await apis.provider.expect('PUT', '/control', {
      body: { seed, latencyMs: 20, faultRates: FAULT_RATES, ...(stripe && AT_STRIPE) },
    });
    const banking = this.runBank();
    try {
      const earlierCharges = await chargesOf(apis.provider);
      for (const [index, fault] of planFaults(stack, faults, this.random, only).entries()) {
        log(`fault ${index + 1}/${faults}, ${customers.requests.length} orders: ${fault.name}`);
        await this.withinLimit(fault.name, this.deal(fault, (orders * (index + 1)) / faults));
        // One time in four, the next fault comes before the system has recovered from this one.
        if (this.random() < 0.75)
          await waitUntil(`work flows after: ${fault.name}`, () => this.isFlowing(), RECOVERY_MS);
      }

      log('waiting for every order to end');
      await waitUntil('every order ends', () => this.hasSettled(), RECOVERY_MS + 5 * orders).catch(
        (error: Error) => log(error.message),
      );

      log('auditing');
      const isOurs = (id: string): boolean => customers.isOurs(id);
      const evidence = await gatherEvidence(stack, apis, isOurs, earlierCharges);
      const result = {
        requests: customers.requests.length,
        cancelled: evidence.orders.filter(({ status }) => status === 'cancelled').length,
        approved: this.approved,
        lateOutcomes: this.bank.settled,
      };
      const ledgers = await audit(apis, { customers: isOurs, graceMs: 0 });
      return { ...tally(ledgers, judge(customers.requests, evidence)), ...result };
    } finally {
      this.over.abort();
      await banking;
      await apis.provider.send('DELETE', '/control').catch(() => {});
      await stack.stop('billing-2');
    }
  }

  /** Places orders up to a total. The fault strikes in the middle, while they are in flight. */
  private async deal(fault: Fault, total: number): Promise<void> {
    const { customers } = this;
    const { requests } = customers;
    const first = requests.length;
    const midway = first + (total - first) * (0.3 + 0.5 * this.random());
    const strike = await waitUntil(`it can prepare to ${fault.name}`, () => fault.prepare());

    const client = async (): Promise<void> => {
      while (requests.length < total) await customers.orderNext();
    };
    const saboteur = async (): Promise<void> => {
      while (requests.length < midway) await sleep(5, undefined, { signal: this.over.signal });
      await waitUntil(`it can ${fault.name}`, () => strike().then(() => true), RECOVERY_MS);
      if (!fault.rollsBack) return;
      const recent = requests.slice(first);
      for (const request of recent) request.rolledBack = true;
      const retrying = recent.filter(({ retries }) => retries);
      await pLimit(CLIENTS).map(retrying, (request) => customers.send(request));
    };
    await Promise.all([saboteur(), ...Array.from({ length: CLIENTS }, client)]);
  }

  /** Whatever it asks may be down. */
  private async runBank(): Promise<void> {
    for (; !this.over.signal.aborted; await sleep(1000)) {
      this.bankIsDone = await this.bank.act().catch(() => false);
    }
  }

  /** Customers insist for ever, unless the run is ended. */
  private withinLimit(cause: string, work: Promise<void>): Promise<void> {
    const giveUp = (): void => this.over.abort(new Error(`No recovery after: ${cause}`));
    const timer = setTimeout(giveUp, 2 * RECOVERY_MS);
    return work.finally(() => clearTimeout(timer));
  }

  private async isFlowing(): Promise<unknown> {
    const { orders, billing } = this.apis;
    this.approved += await resolveReviews(billing, (each) =>
      this.customers.isOurs(each.customerId),
    );
    return Promise.all([orders.get('/health/pipeline'), billing.get('/health/pipeline')]);
  }

  private async hasSettled(): Promise<boolean> {
    const { orders, billing, provider } = this.apis;
    // Each time, since it repairs only the payments that have failed so far.
    await provider.send('POST', '/control/repair-gateway');
    await this.isFlowing();
    // After a restore of billing, a payment can be open though its order has ended.
    const lists = [
      ...['pending', 'cancelling'].map((status) => [orders, `/orders?status=${status}`] as const),
      ...OPEN_PAYMENT_STATUSES.map((status) => [billing, `/payments?status=${status}`] as const),
    ];
    for (const [service, path] of lists) {
      const open = await service.all<Pick<OrderView, 'customerId'>>(path);
      if (open.some(({ customerId }) => this.customers.isOurs(customerId))) return false;
    }
    if (!this.bankIsDone) return false;
    // What a lost webhook would have said shows only in the provider's ledger, until the next sweep.
    const { ok, pending } = await audit(this.apis, {
      customers: (id) => this.customers.isOurs(id),
    });
    return ok && pending === 0;
  }
}

/** Adds the findings about the requests to the audit of the ledgers. */
function tally(ledgers: Audit, findings: Iterable<Finding>): Audit & Record<Kind, number> {
  const result = { ...ledgers, ok: ledgers.ok && ledgers.pending === 0, orphaned: 0, forgotten: 0 };
  for (const { kind, what } of findings) {
    result[kind]++;
    if (kind === 'forgotten') continue;
    result.ok = false;
    if (result.examples.length < 20) result.examples.push(`${kind}: ${what}`);
  }
  return result;
}
