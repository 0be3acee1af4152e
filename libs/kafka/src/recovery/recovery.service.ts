import { assertMigrated, Database } from '@app/database';
import { Checks, liveGauge, messageOf, PeriodicTasks, SECOND, within } from '@app/service';
import { Injectable, Logger, type OnModuleInit } from '@nestjs/common';
import { Topics } from '../admin/topics.js';
import { nameOf, Positions } from '../consumer/positions.js';
import { kafkaSchema } from '../kafka.schema.js';
import { OwnOutbox } from '../own-outbox.js';
import { ForgottenEvents } from './forgotten-events.js';
import {
  assertRestoreHasEnded,
  INCARNATION,
  inspect,
  markWhole,
  noteIdentity,
  type Inspection,
} from './identity.js';
import { asOnlyReplica } from './lock.js';
import { OutboxCheckpoint } from './outbox-checkpoint.js';
import { Recoveries } from './recoveries.js';
import { TopicLog } from './topic-log.js';

/** After an ordinary restart of Postgres, writes wait this long at most for Kafka's answer. */
const PATIENCE_MS = 3 * SECOND;
const RECOVERING = 'It has gone back in time, and is being recovered from Kafka';

/**
 * Heals a database that has gone back in time, through a restore or a failover.
 *
 * It closes the database's gate, reads the service's own topics back for the events that the
 * database has forgotten, and opens the gate again. The consumer then starts from the positions
 * that the database holds, and so handles again what other services sent meanwhile.
 */
@Injectable()
export class RecoveryService implements OnModuleInit {
  private readonly logger = new Logger('Recovery');
  private first: Promise<void> | undefined;
  private trouble: string | undefined;
  private connectorResetFor: string | undefined;

  constructor(
    private readonly database: Database,
    private readonly forgotten: ForgottenEvents,
    private readonly recoveries: Recoveries,
    private readonly checkpoint: OutboxCheckpoint,
    private readonly positions: Positions,
    private readonly topics: Topics,
    private readonly log: TopicLog,
    private readonly outbox: OwnOutbox,
    tasks: PeriodicTasks,
    checks: Checks,
  ) {
    const { gate } = database;
    tasks.every(SECOND / 2, 'check the database against Kafka', () => this.supervise());
    checks.pipeline.set('recovery', async () => {
      const causes = [gate.closedBecause, this.trouble].filter(Boolean);
      if (causes.length > 0) throw new Error(causes.join('. '));
    });
    liveGauge('database_recovering', '1 while writes wait for a recovery', [], async () => [
      { value: gate.closedBecause ? 1 : 0 },
    ]);
  }

  async onModuleInit(): Promise<void> {
    await assertMigrated(this.database, 'kafkaSchema', kafkaSchema);
    await noteIdentity(this.database);
    this.database.gate.close('It has not been checked yet');
    // A recovery is left to the periodic task. The service starts, and answers writes with 503.
    const inspection = await inspect(this.database);
    if (inspection.state === 'replaced') return this.database.gate.close(RECOVERING);
    this.first = this.check(inspection).catch(() => {});
    await within(PATIENCE_MS + 100, this.first).catch(() => {});
  }

  private async supervise(): Promise<void> {
    await this.first;
    try {
      await this.check(await inspect(this.database));
      this.trouble = undefined;
    } catch (error) {
      this.trouble = messageOf(error);
      throw error;
    }
  }

  private async check(inspection: Inspection): Promise<void> {
    const { state, incarnation } = inspection;
    if (state === 'unchanged') return this.database.gate.open(INCARNATION, incarnation);
    if (state === 'restarted' && !(await this.hasForgotten(inspection))) {
      await markWhole(this.database, inspection);
    } else {
      this.database.gate.close(RECOVERING);
      await assertRestoreHasEnded(this.database);
      await this.recoveries.open();
      // The next inspection says `replaced`, on this replica and on every other.
      if (state === 'replaced')
        await asOnlyReplica(this.database, (keepLock) => this.recover(keepLock));
    }
    // Only a new inspection may open the gate: the database can have changed again meanwhile.
    const after = await inspect(this.database);
    if (after.state === 'unchanged') this.database.gate.open(INCARNATION, after.incarnation);
  }

  /** If Kafka is slow or down, the service goes on, and this check is repeated until it answers. */
  private async hasForgotten({ incarnation, sources }: Inspection): Promise<boolean> {
    const { gate } = this.database;
    if (!gate.isOpenFor(incarnation)) gate.close('It has been restarted, and is being checked');
    const reason = gate.closedBecause;
    const goOn = (): void => {
      if (gate.closedBecause === reason) gate.open(INCARNATION, incarnation);
    };
    const timer = setTimeout(goOn, PATIENCE_MS);
    try {
      for await (const rows of this.forgotten.find(sources)) if (rows.length > 0) return true;
      return false;
    } catch (error) {
      goOn();
      throw error;
    } finally {
      clearTimeout(timer);
    }
  }

  private async recover(keepLock: () => Promise<unknown>): Promise<void> {
    const inspection = await inspect(this.database);
    if (inspection.state !== 'replaced') return; // Another replica has just finished.
    if (this.connectorResetFor !== inspection.incarnation) {
      this.logger.warn('The database has gone back in time. Recovering from Kafka');
      await this.outbox.find()?.connector.startOver(await this.checkpoint.stillPublished());
      this.connectorResetFor = inspection.incarnation;
    }
    const gaps = await this.findGaps();
    if (gaps.length > 0) {
      await this.recoveries.meet(
        'gap',
        `Kafka no longer reaches back to this database's state in ${gaps.join(', ')}`,
      );
    }
    // If a topic has gained partitions, an event can be read before the one that it depends on.
    // So only a failure in the second pass is an obstacle.
    for (const pass of [1, 2]) {
      let failed = 0;
      for await (const rows of this.forgotten.find(inspection.sources)) {
        await keepLock();
        if (rows.length === 0) continue;
        const failures = await this.forgotten.recover(rows);
        await this.recoveries.count(rows.length - failures.length);
        failed += failures.length;
        for (const { type, obstacle } of pass === 2 ? failures : []) {
          await this.recoveries.meet(type, obstacle);
          this.logger.error(obstacle);
        }
      }
      if (failed === 0) break;
    }
    const finish = async (): Promise<void> => {
      await markWhole(this.database, inspection);
      await this.recoveries.finish();
    };
    await this.database.begin(finish, { ignoreGate: true });
    this.logger.warn('Recovered');
  }

  /** The partitions, published or consumed, that have lost records which this database lacks. */
  private async findGaps(): Promise<string[]> {
    const published = this.outbox.find() && (await this.checkpoint.read()).ends;
    const consumed = (await this.positions.stored()).filter(({ topic }) =>
      this.topics.names.includes(topic),
    );
    return (await this.log.outOfReach([...(published ?? []), ...consumed])).map(nameOf);
  }
}
