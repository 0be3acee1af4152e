import { hash } from 'node:crypto';
import { z } from 'zod';
import { Refusal } from './objects.js';

const REQUEST_FAULTS = [
  'requestLost',
  'replyLost',
  'slow',
  'badGateway',
  'errorAfterCharge',
  'errorNoCharge',
  'declined',
] as const;
const WEBHOOK_FAULTS = ['webhookLost', 'webhookRepeated', 'webhookLate'] as const;
export type Fault = (typeof REQUEST_FAULTS)[number];

const ms = z.int().min(0);
/** The mock provider's settings, and three more. */
export const Settings = z.strictObject({
  latencyMs: ms,
  outage: z.boolean(),
  rateLimitPerSecond: z.int().min(0).nullable(),
  faultRates: z.partialRecord(
    z.enum([...REQUEST_FAULTS, ...WEBHOOK_FAULTS]),
    z.number().min(0).max(1),
  ),
  seed: z.int(),
  keyRetentionMs: ms,
  lookupLagMs: ms,
  /** How long the fault `slow` holds a request up. */
  slowMs: ms,
  /** How long a new event stays out of the list. */
  eventLagMs: ms,
  clockAheadMs: ms,
});
export type Settings = z.output<typeof Settings>;

export const DEFAULTS: Settings = {
  latencyMs: 0,
  outage: false,
  rateLimitPerSecond: null,
  faultRates: {},
  seed: 1,
  keyRetentionMs: 24 * 3_600_000,
  lookupLagMs: 1000,
  slowMs: 7000,
  eventLagMs: 0,
  clockAheadMs: 0,
};

/** The mock's payment methods that pick what goes wrong with an order's first confirmation. */
export const FAULTY_METHODS = new Map<unknown, Fault>([
  ['pm_request_lost', 'requestLost'],
  ['pm_reply_lost', 'replyLost'],
  ['pm_slow', 'slow'],
  ['pm_bad_gateway', 'badGateway'],
  ['pm_error_after_charge', 'errorAfterCharge'],
  ['pm_error_no_charge', 'errorNoCharge'],
]);

/** Decides what goes wrong, and when. */
export class Behaviour {
  settings = DEFAULTS;
  /** For tests: each of the next requests whose path matches meets its fault. */
  readonly planned: { path: RegExp; fault: Fault | 'rateLimited' | 'unavailable' }[] = [];
  private draws = 0;
  private window = { second: 0, count: 0 };
  private readonly triedOrders = new Set<string>();
  private readonly brokenOrders = new Set<string>();
  private readonly repairedOrders = new Set<string>();

  now(): number {
    return Date.now() + this.settings.clockAheadMs;
  }

  /** Refuses a request before it is read, and otherwise returns the fault planned for it. */
  admit(path: string): Fault | undefined {
    const second = Math.floor(Date.now() / 1000);
    if (second !== this.window.second) this.window = { second, count: 0 };
    const index = this.planned.findIndex((plan) => plan.path.test(path));
    const fault = index < 0 ? undefined : this.planned.splice(index, 1)[0]!.fault;
    if (fault === 'unavailable' || this.settings.outage) throw new Refusal(503, 'Unavailable');
    const isOverLimit = ++this.window.count > (this.settings.rateLimitPerSecond ?? Infinity);
    if (fault === 'rateLimited' || isOverLimit) {
      throw new Refusal(429, 'Too many requests', { code: 'rate_limit' });
    }
    return fault;
  }

  /** `pm_always_bad_gateway` breaks every request about its order, until the gateway is repaired. */
  isBroken(order = '', method?: unknown): boolean {
    const breaks = method === 'pm_always_bad_gateway' && !this.repairedOrders.has(order);
    if (breaks) this.brokenOrders.add(order);
    return this.brokenOrders.has(order);
  }

  repairGateway(): number {
    const { size } = this.brokenOrders;
    for (const order of this.brokenOrders) this.repairedOrders.add(order);
    this.brokenOrders.clear();
    return size;
  }

  /** @param method Given for a confirmation. */
  requestFault(order = '', method?: unknown): Fault | undefined {
    const fault = FAULTY_METHODS.get(method);
    if (!fault || this.triedOrders.has(order)) return this.draw(REQUEST_FAULTS);
    this.triedOrders.add(order);
    return fault;
  }

  webhookFault(): (typeof WEBHOOK_FAULTS)[number] | undefined {
    return this.draw(WEBHOOK_FAULTS);
  }

  private draw<Name extends keyof Settings['faultRates']>(
    names: readonly Name[],
  ): Name | undefined {
    const { seed, faultRates } = this.settings;
    let roll = hash('sha256', `${seed}:${this.draws++}`, 'buffer').readUInt32BE() / 2 ** 32;
    return names.find((name) => (roll -= faultRates[name] ?? 0) < 0);
  }
}
