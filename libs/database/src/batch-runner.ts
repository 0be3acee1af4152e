import type { LimitFunction } from 'p-limit';
import type { BatcherOptions, Runner } from './batcher.js';
import type { Database } from './database.js';
import { findRefused } from './deferred/refused-rows.js';
import { BatchFailed, DatabaseBusy, DatabaseUnavailable } from './errors.js';
import type { Transaction } from './transaction.js';

/** Runs a batcher's work in transactions. */
export class BatchRunner<Item, Result> implements Runner<Item, Result> {
  /** @param limit Bounds the connections that all kinds of work take for items that run alone. */
  constructor(
    private readonly database: Database,
    private readonly limit: LimitFunction,
    private readonly work: (tx: Transaction, items: Item[]) => Promise<Result[]>,
    private readonly isolationLevel: BatcherOptions['isolationLevel'],
  ) {}

  async together(items: Item[]): Promise<Result[]> {
    const options = { isolationLevel: this.isolationLevel, shared: true };
    let tx: Transaction | undefined;
    try {
      return await this.database.begin((begun) => this.work((tx = begun), items), options);
    } catch (error) {
      if (!tx || items.length === 1 || isDatabaseAtFault(error)) throw error;
      const { item, refused } = tx;
      if (!refused) throw new BatchFailed(new Set([item]));
      // It throws, so that it never commits.
      return this.database.begin(async (trial) => {
        throw new BatchFailed(await findRefused(trial, refused));
      }, options);
    }
  }

  /** Each kind of work may always run one item, however many the others have running. */
  alone(item: Item, isOnly: boolean): Promise<{ result: Promise<Result> }> {
    return isOnly ? this.start(item) : this.limit(() => this.start(item));
  }

  private start(item: Item): Promise<{ result: Promise<Result> }> {
    const { activeCount, concurrency } = this.limit;
    const isCrowded = activeCount >= Math.max(1, concurrency - 1);
    return new Promise((resolve) => {
      const makeRoom = (): void => resolve({ result });
      const options = {
        isolationLevel: this.isolationLevel,
        onHandOver: isCrowded ? makeRoom : undefined,
      };
      const result = this.database
        .begin((tx) => this.work(tx, [item]), options)
        .then(([only]) => only!);
      result.then(makeRoom, makeRoom);
    });
  }
}

function isDatabaseAtFault(error: unknown): boolean {
  return error instanceof DatabaseBusy || error instanceof DatabaseUnavailable;
}
