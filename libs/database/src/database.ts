import type { OnApplicationShutdown } from '@nestjs/common';
import type { DataSource, EntityManager } from 'typeorm';
import { DatabaseUnavailable, Overtaken } from './errors.js';
import { Lane, type LaneKind } from './lane.js';
import { Session } from './session.js';
import { Transaction } from './transaction.js';

export type { Lane, LaneKind };

/**
 * The only way to a service's database. There are no injected repositories: one used inside a
 * transaction would take a second connection and commit apart from the rest.
 */
export class Database implements OnApplicationShutdown {
  /** When the database was last out of reach. A backup may have been restored before then. */
  inReachSince = new Date();

  constructor(private readonly source: DataSource) {}

  /** Runs one statement, which commits by itself. */
  query<Row = unknown>(sql: string, parameters?: unknown[]): Promise<Row[]> {
    const session = new Session(this.source);
    return this.use(session, () => session.query<Row>(sql, parameters));
  }

  read<Result>(work: (manager: EntityManager) => Promise<Result>): Promise<Result> {
    const session = new Session(this.source);
    return this.use(session, () => work(session.manager));
  }

  /** One that was overtaken runs once more, and then sees what overtook it. */
  transaction<Result>(work: (tx: Transaction) => Promise<Result>): Promise<Result> {
    const attempt = (): Promise<Result> => {
      const tx = new Transaction(this.source);
      return this.use(tx, () => work(tx));
    };
    return attempt().catch((error: unknown) => {
      if (error instanceof Overtaken) return attempt();
      throw error;
    });
  }

  /** Items that arrive together share a transaction. `work` returns one result for each. */
  lane<Item, Result>(
    kind: LaneKind,
    work: (tx: Transaction, items: Item[]) => Promise<Result[]>,
  ): Lane<Item, Result> {
    return new Lane(kind, (items) => this.transaction((tx) => work(tx, items)));
  }

  async assertWritable(): Promise<void> {
    const [mode] = await this.query<{ transaction_read_only: string }>(
      'SHOW transaction_read_only',
    );
    if (mode?.transaction_read_only === 'on') throw new DatabaseUnavailable('It is read-only');
  }

  async onApplicationShutdown(): Promise<void> {
    // The hybrid app and its microservice each call this hook.
    if (this.source.isInitialized) await this.source.destroy();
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
