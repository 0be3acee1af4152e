import type { Client, PoolClient, QueryConfig } from 'pg';
import {
  QueryFailedError,
  type DataSource,
  type EntityManager,
  type QueryResult,
  type QueryRunner,
} from 'typeorm';
import { classify, DatabaseUnavailable } from './errors.js';

/** One connection from the pool. Every statement passes through `guard`, TypeORM's too. */
export class Session {
  /** A statement has failed, though the code that ran it may have caught the error. */
  protected failed = false;
  private outage: DatabaseUnavailable | undefined;
  private client: PoolClient | undefined;
  private readonly send: QueryRunner['query'];
  protected readonly runner: QueryRunner;

  constructor(source: DataSource) {
    this.runner = source.createQueryRunner();
    this.send = this.runner.query.bind(this.runner);
    this.runner.query = (async (sql: string, parameters?: unknown[], structured?: boolean) => {
      const result = await this.run(sql, parameters);
      return structured ? result : (result.raw as unknown);
    }) as QueryRunner['query'];
  }

  /** TypeORM, on this connection. */
  get manager(): EntityManager {
    return this.runner.manager;
  }

  /** Returns the rows, whatever the kind of statement. */
  async query<Row = unknown>(sql: string, parameters?: unknown[]): Promise<Row[]> {
    return (await this.run(sql, parameters)).records as Row[];
  }

  /** Connects, does the work, and gives the connection back. */
  async use<Result>(work: () => Promise<Result>): Promise<Result> {
    const client = (await this.runner.connect().catch((error: unknown) => {
      throw new DatabaseUnavailable(error);
    })) as PoolClient;
    this.client = client;
    let onLost!: (error: Error & { code?: string }) => void;
    const lost = new Promise<never>((_, reject) => {
      onLost = (error) => {
        // Postgres ends a transaction that sits idle: that is the work hanging, not an outage.
        if (error.code !== '25P03') this.outage ??= new DatabaseUnavailable(error);
        reject(error);
      };
    });
    client.once('error', onLost);
    try {
      return await Promise.race([work(), lost]);
    } catch (error) {
      // The work may have wrapped the outage in an error of its own.
      throw this.outage ?? error;
    } finally {
      client.off('error', onLost);
      await this.runner.release();
    }
  }

  protected run(sql: string, parameters?: unknown[]): Promise<QueryResult> {
    return this.guard(() => this.send(sql, parameters, true));
  }

  /** Sends statements in one write, none waiting for the last. Gives the rows that each wrote. */
  protected pipeline(statements: QueryConfig<Buffer[]>[]): Promise<number | null>[] {
    const { stream } = (this.client as PoolClient & Client).connection;
    stream.cork();
    const counts = statements.map((statement) =>
      this.guard(() =>
        this.client!.query(statement).then(
          ({ rowCount }) => rowCount,
          (cause: Error) => Promise.reject(new QueryFailedError(statement.text, [], cause)),
        ),
      ),
    );
    stream.uncork();
    return counts;
  }

  private async guard<Result>(send: () => Promise<Result>): Promise<Result> {
    if (this.outage) throw this.outage;
    try {
      return await send();
    } catch (cause) {
      this.failed = true;
      const error = classify(cause);
      if (error instanceof DatabaseUnavailable) {
        this.outage = error;
        // It may be in mid-statement, or on a primary that has stepped down: never reuse it.
        void this.client?.end();
      }
      throw error;
    }
  }
}
