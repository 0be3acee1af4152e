import type { DataSource, ObjectLiteral, QueryResult } from 'typeorm';
import { DeferredWrites } from './deferred.js';
import { MissingRow, Overtaken, postgresError } from './errors.js';
import { Session } from './session.js';
import { toStatement, type Batch } from './statement.js';

/**
 * An open transaction, which many operations may share, one after another.
 *
 * A write that ends in `Later` joins a multi-row statement. That statement runs before any other
 * does, so every read sees the write. It skips TypeORM's listeners and relations.
 */
export class Transaction extends Session {
  private readonly deferred: DeferredWrites;
  private readonly reservations: (() => Batch[])[] = [];
  private readonly lastSteps: (() => void)[] = [];
  private readonly onCommit = new Set<() => void>();
  /** The commit waits even for a statement that nobody awaits, since it may fail. */
  private readonly inFlight = new Set<Promise<unknown>>();
  private open = false;
  private lostWrite: Error | undefined;

  constructor(private readonly source: DataSource) {
    super(source);
    this.deferred = new DeferredWrites(source);
  }

  insertLater<Entity extends ObjectLiteral>(entity: new () => Entity, row: Partial<Entity>): void {
    this.assertOpen();
    this.deferred.add(entity, row);
  }

  /**
   * Updates the row with this primary key, or fails the transaction with `MissingRow`.
   * @param set SQL in place of plain assignment, such as `total = stored.total + given.total`.
   */
  updateLater<Entity extends ObjectLiteral>(
    entity: new () => Entity,
    row: Partial<Entity>,
    set = '',
  ): void {
    this.assertOpen();
    this.deferred.add(entity, row, set);
  }

  /**
   * Inserts rows ahead of the next statement, and asks for them only then. If another transaction
   * holds one of their keys, this one waits. If that one commits, this one is `Overtaken`.
   */
  reserve<Entity extends ObjectLiteral>(
    entity: new () => Entity,
    rows: () => Partial<Entity>[],
  ): void {
    this.assertOpen();
    this.reservations.push(() => {
      const writes = new DeferredWrites(this.source);
      for (const row of rows()) writes.add(entity, row);
      return writes.take();
    });
  }

  /** Runs once every write has been sent. */
  beforeCommit(step: () => void): void {
    this.lastSteps.push(step);
  }

  /** For logs, metrics and wake-ups. A crash can skip it, so nothing may depend on it. */
  afterCommit(action: () => void): void {
    this.onCommit.add(action);
  }

  /** Marks where the work of one sharer ends and that of the next begins. */
  nextMember(): void {
    this.deferred.nextMember();
  }

  override async use<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = await super.use(async () => {
      try {
        await this.runner.startTransaction();
        this.open = true;
        const value = await work();
        await Promise.allSettled(this.inFlight);
        if (this.lostWrite) throw this.lostWrite;
        // After a caught SQL error, COMMIT would roll back and report success. This throws.
        if (this.failed) await this.query('SELECT');
        await this.flush();
        for (const step of this.lastSteps) step();
        this.open = false;
        await this.runner.commitTransaction();
        return value;
      } catch (error) {
        this.open = false;
        // Work that outlives the transaction must find nothing left to send.
        this.reservations.length = 0;
        this.deferred.take();
        await this.query('ROLLBACK').catch(() => {});
        throw this.lostWrite ?? error;
      }
    });
    for (const action of this.onCommit) action();
    return result;
  }

  protected override async run(sql: string, parameters?: unknown[]): Promise<QueryResult> {
    const both = Promise.all([this.flush(), super.run(sql, parameters)]);
    this.inFlight.add(both);
    const [, result] = await both.finally(() => this.inFlight.delete(both));
    return result;
  }

  private async flush(): Promise<void> {
    try {
      const reserved = this.reservations.splice(0).flatMap((take) => take());
      const batches = [...reserved, ...this.deferred.take()];
      if (batches.length === 0) return;
      const counts = this.pipeline(batches.map((batch) => toStatement(this.source, batch)));
      const checks = batches.map(async ({ table, set, rows, keys: [key] }, index) => {
        const count = await counts[index]!.catch((error: unknown) => {
          const isTaken = index < reserved.length && postgresError(error)?.code === '23505';
          throw isTaken ? new Overtaken() : error;
        });
        if (set !== undefined && count !== rows.length) {
          throw new MissingRow(`No row of ${table.tableName} has the key ${String(key)}`);
        }
      });
      // After one failure the rest fail too, and say nothing of the cause.
      for (const check of await Promise.allSettled(checks)) {
        if (check.status === 'rejected') throw check.reason;
      }
    } catch (error) {
      // The write may be another member's, so catching this error must not let the rest commit.
      this.lostWrite ??= error as Error;
      throw error;
    }
  }

  private assertOpen(): void {
    if (!this.open) throw new Error('The transaction has ended. Await the work inside it');
  }
}
