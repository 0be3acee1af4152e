import { SECOND, TimedOut, within } from '@app/service';
import { Injectable } from '@nestjs/common';
import { AsyncLocalStorage } from 'node:async_hooks';
import pLimit, { type LimitFunction } from 'p-limit';
import { DataSource, type EntityManager, type QueryRunner } from 'typeorm';
import { Autocommit } from './autocommit.js';
import { BatchRunner } from './batch-runner.js';
import { Batcher, type BatcherOptions } from './batcher.js';
import { TIMEOUTS, TransactionSettings } from './data-source.js';
import { DatabaseBusy, DatabaseUnavailable } from './errors.js';
import { Gate } from './gate.js';
import { TRANSACTION_SETTINGS, type ServerTimeouts } from './session-settings.js';
import type { Session } from './session.js';
import { Transaction, type Prologue } from './transaction.js';

/** A shared transaction gives up early, since other items wait for it. */
const SHARED_TIMEOUTS = { lock_timeout: 100, statement_timeout: SECOND };
/** Kept free for batches, reads, and the first item of each kind of work that runs alone. */
const SPARE_CONNECTIONS = 3;

export interface TransactionOptions {
  /** Only for the recovery, which works while the gate is closed. */
  ignoreGate?: boolean;
  /** Many items share it. */
  shared?: boolean;
  isolationLevel?: 'READ COMMITTED' | undefined;
  /** Gives the connection back before the commit has ended, and then calls this. */
  onHandOver?: (() => void) | undefined;
}

/**
 * Runs transactions on the app's `DataSource`. Inside one, everything that uses this class, the
 * data source or one of its repositories joins it, however deep the call.
 */
@Injectable()
export class Database {
  /** When the database was last out of reach or replaced. It may have lost commits before then. */
  inReachSince = new Date();
  readonly gate = new Gate(() => (this.inReachSince = new Date()));
  private readonly current = new AsyncLocalStorage<Transaction | undefined>();
  private readonly createRunner: DataSource['createQueryRunner'];
  private readonly limit: LimitFunction;

  constructor(
    readonly source: DataSource,
    private readonly config: TransactionSettings = new TransactionSettings(),
  ) {
    this.limit = pLimit(Math.max(1, (source.options.poolSize ?? 10) - SPARE_CONNECTIONS));
    // Every call to a repository or to the entity manager gets its connection here.
    this.createRunner = source.createQueryRunner.bind(source);
    source.createQueryRunner = (mode): QueryRunner =>
      this.current.getStore()?.runner ?? this.createRunner(mode);
  }

  /** Runs one statement. Outside a transaction, it commits by itself. */
  query<Row = unknown>(sql: string, parameters?: unknown[]): Promise<Row[]> {
    return this.withSession((session) => session.query<Row>(sql, parameters));
  }

  read<Result>(work: (manager: EntityManager) => Promise<Result>): Promise<Result> {
    return this.withSession((session) => work(session.manager));
  }

  /** Inside another transaction, it is a savepoint. */
  transaction<Result>(work: (tx: Transaction) => Promise<Result>): Promise<Result> {
    const outer = this.current.getStore();
    return outer ? outer.manager.transaction(() => work(outer)) : this.begin(work);
  }

  /** Runs a new transaction, even inside another. */
  async begin<Result>(
    work: (tx: Transaction) => Promise<Result>,
    options: TransactionOptions = {},
  ): Promise<Result> {
    if (!options.ignoreGate) this.gate.assertOpen();
    const tx = new Transaction(this.createRunner(), this.prologue(options), options.onHandOver);
    const inside = (): Promise<Result> => this.current.run(tx, work, tx);
    const isHurried = options.shared && this.config.DATABASE_IDLE_TIMEOUT_MS > 0;
    return this.outside(() => this.use(tx, isHurried ? () => hurry(inside()) : inside));
  }

  /** Runs work that does not join the current transaction, and so commits apart from it. */
  outside<Result>(work: () => Result): Result {
    return this.current.run(undefined, work);
  }

  /** Items that are added together share a transaction. `work` returns one result for each. */
  batcher<Item, Result>(
    work: (tx: Transaction, items: Item[]) => Promise<Result[]>,
    options?: BatcherOptions,
  ): Batcher<Item, Result> {
    const runner = new BatchRunner(this, this.limit, work, options?.isolationLevel);
    return new Batcher(runner, this.limit.concurrency, options);
  }

  async assertWritable(): Promise<void> {
    const [mode] = await this.query<{ transaction_read_only: string }>(
      'SHOW transaction_read_only',
    );
    if (mode?.transaction_read_only === 'on') throw new DatabaseUnavailable('It is read-only');
  }

  private prologue({ ignoreGate, shared, ...options }: TransactionOptions): Prologue {
    const timeouts = shared ? SHARED_TIMEOUTS : TIMEOUTS;
    const isolationLevel =
      options.isolationLevel ?? this.source.options.isolationLevel ?? 'READ COMMITTED';
    const { gate } = this;
    const { signal, expression } = gate;
    return {
      isolationLevel,
      sql: (ownsSession) =>
        `${this.beginSql(isolationLevel, timeouts, ownsSession)}; SELECT ${expression} AS incarnation, now()`,
      check({ incarnation }): void {
        if (ignoreGate) return;
        signal.throwIfAborted();
        gate.admit(incarnation);
      },
    };
  }

  /** It is one message, so the settings cost no round trip. */
  private beginSql(isolationLevel: string, timeouts: ServerTimeouts, ownsSession: boolean): string {
    const limits = `SET LOCAL lock_timeout = ${timeouts.lock_timeout};
      SET LOCAL statement_timeout = ${timeouts.statement_timeout};`;
    return `BEGIN ISOLATION LEVEL ${isolationLevel};
      ${ownsSession && timeouts === TIMEOUTS ? '' : limits}
      SET LOCAL idle_in_transaction_session_timeout = ${this.config.DATABASE_IDLE_TIMEOUT_MS};
      ${ownsSession ? '' : TRANSACTION_SETTINGS}`;
  }

  private withSession<Result>(work: (session: Session) => Promise<Result>): Promise<Result> {
    const tx = this.current.getStore();
    if (tx) return work(tx);
    const session = new Autocommit(
      this.createRunner(),
      this.beginSql('READ COMMITTED', TIMEOUTS, false),
    );
    return this.use(session, () => work(session));
  }

  private async use<Result>(session: Session, work: () => Promise<Result>): Promise<Result> {
    try {
      return await session.use(work);
    } catch (error) {
      if (error instanceof DatabaseUnavailable) this.inReachSince = new Date();
      throw error;
    }
  }
}

function hurry<Result>(work: Promise<Result>): Promise<Result> {
  return within(SHARED_TIMEOUTS.statement_timeout, work).catch((error: unknown) => {
    throw error instanceof TimedOut ? new DatabaseBusy(error) : error;
  });
}
