import { Database } from '@app/database';
import { Problem, SECOND } from '@app/service';
import { Injectable, type CanActivate } from '@nestjs/common';
import { hash } from 'node:crypto';
import { ControlService, FAULTS } from './control.service.js';

export type Fault = (typeof FAULTS)[number];

/** Longer than billing waits for a reply. */
export const SLOW_MS = 7 * SECOND;

/** As test cards do, a payment method picks what goes wrong with a reference's first attempt. */
const METHODS = new Map<string | undefined, Fault>([
  ['pm_request_lost', 'requestLost'],
  ['pm_reply_lost', 'replyLost'],
  ['pm_slow', 'slow'],
  ['pm_bad_gateway', 'badGateway'],
  ['pm_error_after_charge', 'errorAfterCharge'],
  ['pm_error_no_charge', 'errorNoCharge'],
]);

@Injectable()
export class FaultsService implements CanActivate {
  private draws = { seed: 0, count: 0 };
  private window = { second: 0, count: 0 };
  /** What `pm_always_bad_gateway` has been seen with. A restart forgets all three. */
  private readonly brokenKeys = new Set<string>();
  private readonly brokenReferences = new Set<string>();
  private readonly repairedReferences = new Set<string>();

  constructor(
    private readonly control: ControlService,
    private readonly database: Database,
  ) {}

  /** The outage and the rate limit, which refuse a request before it is read. */
  canActivate(): boolean {
    const { outage, rateLimitPerSecond } = this.control.settings;
    if (outage) throw new Problem(503, 'The provider is down');
    const second = Math.floor(Date.now() / SECOND);
    if (second !== this.window.second) this.window = { second, count: 0 };
    if (++this.window.count > (rateLimitPerSecond ?? Infinity)) {
      throw new Problem(429, 'Too many requests', { retryAfterSeconds: 1 });
    }
    return true;
  }

  /** Answers 502 to a charge with `pm_always_bad_gateway`, and to each later call about it. */
  passGateway(call: { key?: string; reference?: string; paymentMethod?: string }): void {
    const { key = '', reference = '', paymentMethod } = call;
    if (paymentMethod === 'pm_always_bad_gateway' && !this.repairedReferences.has(reference)) {
      this.brokenKeys.add(key);
      this.brokenReferences.add(reference);
    }
    if (this.brokenKeys.has(key) || this.brokenReferences.has(reference)) {
      throw new Problem(502, 'The gateway for this payment is down');
    }
  }

  repairGateway(): number {
    const { size } = this.brokenReferences;
    for (const reference of this.brokenReferences) this.repairedReferences.add(reference);
    this.brokenReferences.clear();
    this.brokenKeys.clear();
    return size;
  }

  async pick(request: { reference: string; paymentMethod?: string }): Promise<Fault | undefined> {
    const quirk = METHODS.get(request.paymentMethod);
    return quirk && (await this.isFirstAttempt(request.reference)) ? quirk : this.draw();
  }

  private async isFirstAttempt(reference: string): Promise<boolean> {
    const sql = 'INSERT INTO tried_references VALUES ($1) ON CONFLICT DO NOTHING RETURNING 1';
    return (await this.database.query(sql, [reference])).length > 0;
  }

  private draw(): Fault | undefined {
    const { seed, faultRates } = this.control.settings;
    if (Object.keys(faultRates).length === 0) return undefined;
    if (seed !== this.draws.seed) this.draws = { seed, count: 0 };
    let roll = hash('sha256', `${seed}:${this.draws.count++}`, 'buffer').readUInt32BE() / 2 ** 32;
    return FAULTS.find((fault) => (roll -= faultRates[fault] ?? 0) < 0);
  }
}
