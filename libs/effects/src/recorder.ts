import { Database, type Lane, type Transaction } from '@app/database';
import { Injectable, Logger } from '@nestjs/common';
import { setTimeout as sleep } from 'node:timers/promises';
import { Counter } from 'prom-client';
import { Effects } from './effects.js';
import { lock } from './queries.js';
import { afterAttempt, type Report } from './transitions.js';

const doubles = new Counter({
  name: 'effect_duplicates_total',
  help: 'Second receipts for one effect: the provider has broken its contract',
});

type Traced = Report & { traceparent: string | undefined };

/** Commits what attempts found out, together with whatever the observers make of it. */
@Injectable()
export class Recorder {
  private readonly lane: Lane<Traced, boolean>;

  constructor(
    database: Database,
    private readonly effects: Effects,
  ) {
    this.lane = database.lane('stream', (tx, reports) => this.recordAll(tx, reports));
  }

  /** If it gives up, the lease runs out and the next attempt looks the outcome up. */
  async record(report: Traced): Promise<void> {
    for (let tries = 0; tries < 100; tries++) {
      if (await this.lane.add(report)) return;
      await sleep(20);
    }
    throw new Error('Its row stays locked');
  }

  /** Waiting for one locked row while holding many could deadlock, so that report comes again. */
  private async recordAll(tx: Transaction, reports: Traced[]): Promise<boolean[]> {
    const rows = await lock(
      tx,
      reports.map(({ leased }) => leased.id),
      'SKIP LOCKED',
    );
    const locked = new Map(rows.map((row) => [row.id, row]));
    return reports.map((report) => {
      const before = locked.get(report.leased.id);
      if (!before) return false;
      locked.delete(before.id); // A second report on it must see what the first wrote.
      const after = afterAttempt(before, report, before.now);
      if (!after) return true;
      tx.nextMember();
      this.effects.save(tx, before, { ...after, traceparent: report.traceparent ?? null });
      if (before.receipt) {
        doubles.inc();
        Logger.error('The provider did it twice', { operationId: before.operationId }, 'Effects');
      }
      return true;
    });
  }
}
