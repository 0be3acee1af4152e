import { Database, TryLater, type Batcher, type Transaction } from '@app/database';
import { backoffMs, SECOND } from '@app/service';
import { Injectable } from '@nestjs/common';
import { setTimeout as sleep } from 'node:timers/promises';
import { EFFECT_COLUMNS, type LockedEffect } from '../effect.entity.js';
import { EffectStore } from '../effect-store.js';
import { afterAttempt, type AttemptReport } from '../transitions.js';

/** How long a batch of reports waits for a row that an observer writes. */
const BATCH_LOCK_TIMEOUT = '50ms';
/** For how long one report is tried again. After that, the next attempt looks the outcome up. */
const RECORD_TIMEOUT_MS = 8 * SECOND;

/** Commits the results of attempts, many to a transaction. */
@Injectable()
export class Reports {
  private readonly batcher: Batcher<AttemptReport, boolean>;

  constructor(
    private readonly database: Database,
    private readonly store: EffectStore,
  ) {
    this.batcher = database.batcher((tx, reports) => this.recordAll(tx, reports));
  }

  /** If its effect is locked, a report joins a later batch. If another row blocks it, it waits alone. */
  async record(report: AttemptReport): Promise<void> {
    const deadline = Date.now() + RECORD_TIMEOUT_MS;
    for (let tries = 0, isBlocked = false; Date.now() < deadline; tries++) {
      try {
        if (await (isBlocked ? this.batcher.addAlone(report) : this.batcher.add(report))) return;
      } catch (error) {
        if (!(error instanceof TryLater)) throw error;
        isBlocked = true;
      }
      await sleep(backoffMs(tries, SECOND));
    }
    throw new Error('A row stays locked, or the database is unavailable');
  }

  /** Says for each report whether it has been dealt with. */
  private async recordAll(tx: Transaction, reports: AttemptReport[]): Promise<boolean[]> {
    const [, rows] = await Promise.all([
      tx.query(`SET LOCAL lock_timeout = '${BATCH_LOCK_TIMEOUT}'`),
      tx.query<LockedEffect>(
        `SELECT ${EFFECT_COLUMNS}, now() FROM external_effects WHERE id = ANY($1) FOR UPDATE SKIP LOCKED`,
        [reports.map(({ leased }) => leased.id)],
      ),
    ]);
    const locked = new Map(rows.map((row) => [row.id, row]));
    const done: boolean[] = [];
    for (const report of reports) {
      const before = locked.get(report.leased.id);
      // A second report on this effect must read the row again, after this one has changed it.
      done.push(locked.delete(report.leased.id));
      const after = before && afterAttempt(before, report, before.now, this.database.inReachSince);
      if (!after) continue;
      tx.nextItem(report);
      await this.store.save(tx, before, after, report);
    }
    return done;
  }
}
