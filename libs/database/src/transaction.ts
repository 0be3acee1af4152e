import { messageOf } from '@app/service';
import { Logger } from '@nestjs/common';
import type { QueryConfig, QueryResult as DriverResult } from 'pg';
import { QueryResult, type DataSourceOptions, type ObjectLiteral, type QueryRunner } from 'typeorm';
import { DeferredWrites } from './deferred/deferred-writes.js';
import { isRowError } from './deferred/refused-rows.js';
import { send, type MultiRowWrite } from './deferred/statement.js';
import { RowLocks, type RowKey } from './row-locks.js';
import { Session } from './session.js';

/** SQL that travels with `BEGIN`, and what to make of the row that it returns. */
export interface Prologue {
  sql(ownsSession: boolean): string;
  isolationLevel: DataSourceOptions['isolationLevel'];
  check(row: Record<string, unknown>): void;
}

/**
 * An open transaction.
 *
 * A write that ends in `Later` is deferred: it joins a multi-row statement. That statement runs
 * before any other does, so every read sees the write.
 */
export class Transaction extends Session {
  /** What caused the work that is running now. The outbox stores it with each event. */
  origin: string | undefined;
  /** The database's clock as it began. */
  now!: Date;
  /** The deferred write that failed it, if that was the fault of some of the rows. */
  refused: MultiRowWrite | undefined;
  private readonly deferred: DeferredWrites;
  private readonly locks: RowLocks;
  private readonly firstSteps: (() => Promise<unknown>)[] = [];
  private readonly lastSteps: (() => void)[] = [];
  private readonly onCommit = new Set<() => unknown>();
  /** The commit waits even for a statement that nobody awaits, since it may fail. */
  private readonly inFlight = new Set<Promise<unknown>>();
  private state: 'new' | 'open' | 'ended' | 'committed' = 'new';
  private lostWrite: Error | undefined;

  constructor(
    runner: QueryRunner,
    private readonly prologue: Prologue,
    onHandOver?: () => void,
  ) {
    super(runner, onHandOver);
    this.locks = new RowLocks(runner.manager);
    this.deferred = new DeferredWrites(runner.dataSource);
  }

  /** The item whose work began last. */
  get item(): unknown {
    return this.deferred.item;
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
    this.locks.onUpdate(entity, row);
    this.deferred.add(entity, row, set);
  }

  /** Reads a row by its primary key, and locks it until the transaction ends. */
  async lock<Row extends ObjectLiteral>(...key: RowKey<Row>): Promise<Row | undefined> {
    this.assertOpen();
    return (await this.locks.lock(key)) as Row | undefined;
  }

  /** Says that `lock` will be asked for this row, so that one statement can lock many. */
  willLock(key: RowKey): void {
    this.locks.expect(key);
  }

  /** Runs just before the next statement or deferred write is sent. The step calls `execute`. */
  beforeNextStatement(step: () => Promise<unknown>): void {
    this.assertOpen();
    this.firstSteps.push(step);
  }

  /** Runs once every write has been sent. */
  beforeCommit(step: () => void): void {
    this.lastSteps.push(step);
  }

  /** For logs, metrics and wake-ups. A crash can skip it, and its failure is only logged. */
  afterCommit(action: () => unknown): void {
    this.onCommit.add(action);
  }

  /**
   * In a shared transaction, marks where the work of one item ends and that of the next begins.
   * @param item As the batcher got it. If it fails, it can then be taken out of the batch.
   */
  nextItem(item?: unknown): void {
    this.origin = undefined;
    this.deferred.nextItem(item);
  }

  override async execute(statement: QueryConfig<unknown[]>): Promise<DriverResult> {
    this.assertOpen();
    return super.execute(statement);
  }

  override async use<Result>(work: () => Promise<Result>): Promise<Result> {
    let result!: Result;
    try {
      await super.use(async () => {
        try {
          await this.runner.startTransaction(this.prologue.isolationLevel);
          result = await work();
          await this.runner.commitTransaction();
        } catch (error) {
          if (this.state !== 'committed') await this.rollBack();
          throw this.lostWrite ?? error;
        }
      });
    } catch (error) {
      if (this.state !== 'committed') {
        this.state = 'ended';
        throw error;
      }
      logFailedHook(error); // A TypeORM subscriber has thrown.
    }
    for (const action of this.onCommit) Promise.try(action).catch(logFailedHook);
    return result;
  }

  /** TypeORM begins and ends the transaction, so that its subscribers and savepoints work. */
  protected override async run(sql: string, parameters?: unknown[]): Promise<QueryResult> {
    if (sql === 'START TRANSACTION' && this.state === 'new') return this.begin();
    // A statement that came after the end would commit by itself.
    this.assertOpen();
    if (sql === `SET TRANSACTION ISOLATION LEVEL ${this.prologue.isolationLevel}`) {
      return new QueryResult(); // BEGIN has said so.
    }
    if (sql === 'COMMIT') return this.commit();
    if (sql === 'ROLLBACK') this.state = 'ended';
    this.locks.onStatement();
    const both = Promise.all([this.flush(), super.run(sql, parameters)]);
    this.inFlight.add(both);
    const [, result] = await both.finally(() => this.inFlight.delete(both));
    return result;
  }

  private async begin(): Promise<QueryResult> {
    const results = await super.execute({ text: this.prologue.sql(this.ownsSession) });
    const [row] = (results as unknown as DriverResult<Record<string, unknown>>[]).at(-1)!.rows;
    this.prologue.check(row!);
    [this.now, this.state] = [row!.now as Date, 'open'];
    return new QueryResult();
  }

  private async commit(): Promise<QueryResult> {
    do await Promise.allSettled([this.flush(), ...this.inFlight]);
    while (this.inFlight.size > 0 || !this.deferred.isEmpty());
    if (this.lostWrite) throw this.lostWrite;
    this.assertOpen();
    this.state = 'ended';
    // After a caught SQL error, COMMIT would roll back and report success. This throws instead.
    if (this.failed) await super.run('SELECT');
    for (const step of this.lastSteps) step();
    const result = await this.runLast('COMMIT');
    this.state = 'committed';
    return result;
  }

  private async rollBack(): Promise<void> {
    this.state = 'ended';
    // It ends the whole transaction, even if the work has left a savepoint open.
    const { broadcaster } = this.runner;
    await broadcaster.broadcast('BeforeTransactionRollback').catch(logFailedHook);
    await super.run('ROLLBACK').catch(() => {});
    await broadcaster.broadcast('AfterTransactionRollback').catch(logFailedHook);
  }

  private async flush(): Promise<void> {
    if (this.firstSteps.length === 0 && this.deferred.isEmpty()) return;
    const sent = [
      ...this.firstSteps.splice(0).map((step) => step()),
      ...this.deferred.take().map((write) => this.write(write)),
    ];
    // After one failure the rest fail too, and say nothing of the cause.
    const failure = (await Promise.allSettled(sent)).find((each) => each.status === 'rejected');
    if (!failure) return;
    // The write may be another item's, so catching this error must not let the rest commit.
    this.lostWrite ??= failure.reason as Error;
    throw failure.reason;
  }

  private async write(write: MultiRowWrite): Promise<void> {
    try {
      await send(this, write);
    } catch (error) {
      if (isRowError(error)) this.refused ??= write;
      throw error;
    }
  }

  private assertOpen(): void {
    if (this.state === 'open') return;
    throw new Error('The transaction has ended. Await the work inside it, or use tx.afterCommit');
  }
}

function logFailedHook(error: unknown): void {
  Logger.error(`A transaction's hook has failed: ${messageOf(error)}`, 'Database');
}
