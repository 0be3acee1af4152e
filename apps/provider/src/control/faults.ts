import { Database } from '@app/database';
import { Problem, SECOND } from '@app/service';
import { Injectable, type CanActivate } from '@nestjs/common';
import { hash } from 'node:crypto';
import { Control, FAULTS } from './control.js';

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
export class Faults implements CanActivate {
  private draws = { seed: 0, count: 0 };
  private window = { second: 0, count: 0 };

  constructor(
    private readonly control: Control,
    private readonly database: Database,
  ) {}

  /** The outage and the rate limit, which turn a request away unread. */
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
