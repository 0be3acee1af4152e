import type { DataSource, ObjectLiteral, QueryResult } from 'typeorm';
import { DeferredWrites, toStatement } from './deferred.js';
import { MissingRow } from './errors.js';
import { Session } from './session.js';

/**
 * An open transaction, which many operations may share, one after another.
 *
 * A write that ends in `Later` joins a multi-row statement. That statement runs before any other
 * does, so every read sees the write. It skips TypeORM's listeners and relations.
 */
export class Transaction extends Session {
  private readonly deferred: DeferredWrites;
  private readonly lastSteps: (() => void)[] = [];
  private readonly onCommit = new Set<() => void>();
  private open = false;
  private lostWrite: Error | undefined;

  constructor(source: DataSource) {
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
        this.deferred.take();
        await this.query('ROLLBACK').catch(() => {});
        throw error;
      }
    });
    for (const action of this.onCommit) action();
    return result;
  }

  protected override async run(sql: string, parameters?: unknown[]): Promise<QueryResult> {
    await this.flush();
    return super.run(sql, parameters);
  }

  private async flush(): Promise<void> {
    try {
      for (const batch of this.deferred.take()) {
        const { affected } = await super.run(...toStatement(batch));
        if (batch.set !== undefined && affected !== batch.rows.length) {
          const [key] = batch.keys;
          throw new MissingRow(`No row of ${batch.table.tableName} has the key ${String(key)}`);
        }
      }
    } catch (error) {
      // The write may be another member's, so catching this error must not let the rest commit.
      this.lostWrite = error as Error;
      throw error;
    }
  }

  private assertOpen(): void {
    if (!this.open) throw new Error('The transaction has ended. Await the work inside it');
  }
}
