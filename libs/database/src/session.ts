import type { Client, PoolClient, QueryConfig, QueryResult as DriverResult } from 'pg';
import { QueryFailedError, QueryResult, type EntityManager, type QueryRunner } from 'typeorm';
import type { PostgresDriver } from 'typeorm/driver/postgres/PostgresDriver.js';
import { DatabaseBusy, DatabaseUnavailable, isBusy, isOutage } from './errors.js';
import { ownsSession } from './session-settings.js';

const IDLE_IN_TRANSACTION_TIMEOUT = '25P03';

/** One connection from the pool. Every statement passes through `send`, TypeORM's too. */
export class Session {
  /** A statement has failed, though the code that ran it may have caught the error. */
  protected failed = false;
  private client!: PoolClient & Client & { pipeline?: boolean };
  private outage: DatabaseUnavailable | undefined;
  private previous: Promise<unknown> = Promise.resolve();
  private readonly original: Pick<QueryRunner, 'query' | 'release'>;

  private isHandedOver = false;

  /** @param onHandOver Given while the pool is full. See `runLast`. */
  constructor(
    readonly runner: QueryRunner,
    private readonly onHandOver?: () => void,
  ) {
    this.original = { query: runner.query.bind(runner), release: runner.release.bind(runner) };
    runner.query = (async (sql: string, parameters?: unknown[], structured?: boolean) => {
      const result = await this.run(sql, parameters);
      return structured ? result : (result.raw as unknown);
    }) as QueryRunner['query'];
    // A repository that has joined the session releases the runner after each call.
    runner.release = () => Promise.resolve();
  }

  /** TypeORM, on this connection. */
  get manager(): EntityManager {
    return this.runner.manager;
  }

  /** Returns the rows, whatever the kind of statement. */
  async query<Row = unknown>(sql: string, parameters?: unknown[]): Promise<Row[]> {
    return (await this.run(sql, parameters)).records as Row[];
  }

  /** Sends a statement straight to the driver. One that has a `name` is prepared once, if it can be. */
  execute(statement: QueryConfig<unknown[]>): Promise<DriverResult> {
    return this.runInDriver(statement);
  }

  /** Connects, does the work, and gives the connection back. The work sees TypeORM's own errors. */
  async use<Result>(work: () => Promise<Result>): Promise<Result> {
    this.client = (await this.runner.connect().catch((error: unknown) => {
      throw new DatabaseUnavailable(error);
    })) as typeof this.client;
    this.holdUntilDone();
    const { promise: lost, reject } = Promise.withResolvers<never>();
    const onLost = (error: Error & { code?: string }): void => {
      // Postgres ends a transaction that sits idle. That means that the work hangs.
      if (error.code === IDLE_IN_TRANSACTION_TIMEOUT) return reject(new DatabaseBusy(error));
      reject((this.outage ??= new DatabaseUnavailable(error)));
    };
    this.client.once('error', onLost);
    try {
      return await Promise.race([work(), lost]);
    } catch (error) {
      // The work may have wrapped the outage in an error of its own.
      throw this.outage ?? (isBusy(error) ? new DatabaseBusy(error) : error);
    } finally {
      this.client.off('error', onLost);
      await this.original.release();
    }
  }

  /**
   * While the pool is full, the next work gets the connection as soon as this statement has been
   * sent. Its `BEGIN` then shares the round trip.
   */
  protected async runLast(sql: string): Promise<QueryResult> {
    if (!this.onHandOver || !this.ownsSession) return this.runThroughTypeOrm(sql);
    const sent = this.runInDriver({ text: sql });
    this.isHandedOver = true;
    await Promise.all([sent, this.original.release().then(this.onHandOver)]);
    return new QueryResult();
  }

  protected get ownsSession(): boolean {
    return ownsSession(this.client);
  }

  protected run(sql: string, parameters?: unknown[]): Promise<QueryResult> {
    return this.runThroughTypeOrm(sql, parameters);
  }

  private runInDriver({ name, text, values }: QueryConfig<unknown[]>): Promise<DriverResult> {
    const statement = name && this.ownsSession ? { name, text } : text;
    return this.send(() =>
      this.client.query(statement, values).catch((cause: Error) => {
        throw new QueryFailedError(text, [], cause);
      }),
    );
  }

  private runThroughTypeOrm(sql: string, parameters?: unknown[]): Promise<QueryResult> {
    return this.send(() => this.original.query(sql, parameters, true));
  }

  /** On a busy service, all that is sent in one turn of the event loop makes one packet. */
  private cork(): void {
    const { stream } = this.client.connection;
    if (!this.onHandOver || stream.writableCorked) return;
    stream.cork();
    setImmediate(() => stream.uncork());
  }

  /**
   * `DataSource.destroy` calls `release` on each listed runner until the list is empty, and this
   * runner ignores that call. Off the list, it makes the pool wait for the work to end instead.
   */
  private holdUntilDone(): void {
    const { connectedQueryRunners: listed } = this.runner.dataSource.driver as PostgresDriver;
    const index = listed.indexOf(this.runner);
    if (index >= 0) listed.splice(index, 1);
  }

  private async send<Result>(statement: () => Promise<Result>): Promise<Result> {
    if (this.outage) throw this.outage;
    this.cork();
    try {
      // An app's own data source may not pipeline. It then takes one statement at a time.
      if (this.client.pipeline) return await statement();
      return await (this.previous = this.previous.then(statement, statement));
    } catch (error) {
      this.failed = true;
      if (isOutage(error)) {
        this.outage ??= new DatabaseUnavailable(error);
        // It may be in mid-statement, or on a primary that has stepped down: never reuse it.
        // The pool may have it back already, and then learns of that only through an error.
        if (this.isHandedOver) this.client.connection.stream.destroy();
        else void this.client.end();
      }
      throw error;
    }
  }
}
