import type { QueryResult as DriverResult } from 'pg';
import { QueryResult, type QueryRunner } from 'typeorm';
import { Session } from './session.js';

/** Statements that commit one by one. Each has our settings, whether or not the session does. */
export class Autocommit extends Session {
  /** @param begin `BEGIN`, with the settings. */
  constructor(
    runner: QueryRunner,
    private readonly begin: string,
  ) {
    super(runner);
  }

  protected override async run(sql: string, parameters?: unknown[]): Promise<QueryResult> {
    if (this.ownsSession || this.runner.isTransactionActive) return super.run(sql, parameters);

    // A connection that pipelines sends them in one round trip. After a failure, COMMIT rolls back.
    const sent = [{ text: this.begin }, { text: sql, values: parameters }, { text: 'COMMIT' }].map(
      (statement) => this.execute(statement),
    );
    await Promise.allSettled(sent);
    const [, result] = await Promise.all(sent);
    const { command, rows = [], rowCount } = result as Partial<DriverResult>; // Several statements have no rows.
    const raw = command === 'UPDATE' || command === 'DELETE' ? [rows, rowCount] : rows;
    return Object.assign(new QueryResult(), { records: rows, affected: rowCount, raw });
  }
}
