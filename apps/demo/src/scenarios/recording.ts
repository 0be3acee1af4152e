import { messageOf } from '@app/service';
import { randomBytes } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { System } from '../system/system.js';
import type { About, Report } from './scenario.js';

/** The end of an ID, since a UUIDv7 starts with its time. */
export const short = (id: string | null): string => `…${id?.slice(-8)}`;

/** One playing of a scenario: a customer of its own, and a record of what was seen. */
export class Recording {
  readonly customerId = `cus_${randomBytes(6).toString('hex')}`;
  readonly report: Report;
  private readonly undoings: (() => Promise<unknown>)[] = [];
  private startedAt = 0;

  constructor(
    about: About,
    readonly system: System,
  ) {
    const blank = { orderIds: [], steps: [], checks: [], durationMs: 0 };
    this.report = { ok: false, verdict: null, ...about, customerId: this.customerId, ...blank };
  }

  step(text: string, observed?: unknown): void {
    this.report.steps.push({ atMs: Date.now() - this.startedAt, text, observed });
  }

  check(name: string, actual: unknown, expected: unknown): void {
    this.report.checks.push({ name, expected, actual, ok: isDeepStrictEqual(actual, expected) });
  }

  /** Runs at the end, last first, however the scenario went. */
  afterwards(undo: () => Promise<unknown>): void {
    this.undoings.unshift(undo);
  }

  /** Never rejects: whatever goes wrong becomes the verdict. */
  async perform(play: () => Promise<string>): Promise<Report> {
    this.startedAt = Date.now();
    const faults: string[] = [];
    const note = (error: unknown): void => {
      faults.push(messageOf(error));
      this.step(`Failed: ${messageOf(error)}`);
    };
    const verdict = await play().catch(note);
    for (const undo of this.undoings) await undo().catch(note);
    for (const { name, expected, actual } of this.report.checks.filter(({ ok }) => !ok)) {
      faults.push(`${name}: expected ${JSON.stringify(expected)}, saw ${JSON.stringify(actual)}`);
    }
    return Object.assign(this.report, {
      ok: faults.length === 0,
      verdict: faults.join('. ') || verdict,
      durationMs: Date.now() - this.startedAt,
    });
  }
}
