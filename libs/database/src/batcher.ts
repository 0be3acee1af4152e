import { SECOND } from '@app/service';
import pLimit, { type LimitFunction } from 'p-limit';
import { BatchFailed, DatabaseBusy, DatabaseUnavailable, Overloaded } from './errors.js';

/** Enough to spread the cost of a commit thinly, and few enough to hold its locks briefly. */
const MAX_BATCH_SIZE = 500;
const MAX_WAITING_CALLERS = 2000;
const PATIENCE_MS = 4 * SECOND;

export interface BatcherOptions {
  /** Callers wait for the results, so a queue that is too long or too slow refuses them. */
  callersWait?: boolean;
  /** For work that must see what has committed while it waited for a lock. */
  isolationLevel?: 'READ COMMITTED';
}

/** Work that fails has committed nothing. `together` returns one result for each item. */
export interface Runner<Item, Result> {
  together(items: Item[]): Promise<Result[]>;
  /**
   * Resolves once there is room for the next item, which can be before this one has its result.
   * @param isOnly No other item of this batcher is running alone.
   */
  alone(item: Item, isOnly: boolean): Promise<{ result: Promise<Result> }>;
}

interface Entry<Item, Result> {
  item: Item;
  since: number;
  resolve: (result: Result | Promise<Result>) => void;
  reject: (error: unknown) => void;
}

/**
 * Runs one kind of work, in batches or alone.
 *
 * One batch runs at a time. There is no timer: a single item starts at once, and the items that
 * arrive meanwhile form the next batch. If a batch fails, its suspects run alone, and the rest is
 * halved. If a batch blocks, its items run alone, side by side, and the next batch starts.
 */
export class Batcher<Item, Result> {
  private readonly queue: Entry<Item, Result>[] = [];
  private readonly limit: LimitFunction;
  private draining = false;
  private refusingUntil = 0;

  constructor(
    private readonly runner: Runner<Item, Result>,
    concurrency: number,
    private readonly options: BatcherOptions = {},
  ) {
    this.limit = pLimit(concurrency);
  }

  add(item: Item): Promise<Result> {
    if (this.isFull()) return Promise.reject(new Overloaded());
    // Everything that this turn of the event loop has already read joins the first batch.
    if (!this.draining) setImmediate(() => void this.drain());
    this.draining = true;
    return new Promise((resolve, reject) => {
      this.queue.push({ item, since: Date.now(), resolve, reject });
    });
  }

  addAlone(item: Item): Promise<Result> {
    return this.isFull() ? Promise.reject(new Overloaded()) : this.runAlone(item, Date.now());
  }

  /** An item that gets no turn in time is refused, and for a moment so are those that would queue. */
  private runAlone(item: Item, since: number): Promise<Result> {
    const { limit, runner } = this;
    if (Date.now() < this.refusingUntil && limit.pendingCount > 0)
      return Promise.reject(new Overloaded());
    return new Promise((resolve, reject) => {
      let isLate = false;
      const timer = setTimeout(
        () => {
          [isLate, this.refusingUntil] = [true, Date.now() + SECOND];
          reject(new Overloaded());
        },
        Math.max(1, since + PATIENCE_MS - Date.now()),
      );
      void limit(async () => {
        clearTimeout(timer);
        if (!isLate) resolve((await runner.alone(item, limit.activeCount === 1)).result);
      });
    });
  }

  private async drain(): Promise<void> {
    while (this.queue.length > 0) {
      const batch = this.queue.splice(0, MAX_BATCH_SIZE);
      await this.run(batch).catch((outage: unknown) => {
        // An item that has its result already keeps it.
        for (const entry of [...batch, ...this.queue.splice(0)]) entry.reject(outage);
      });
    }
    this.draining = false;
  }

  private async run(entries: Entry<Item, Result>[]): Promise<void> {
    const batch: typeof entries = [];
    for (const entry of entries) {
      if (this.isOverdue(entry.since)) entry.reject(new Overloaded());
      else batch.push(entry);
    }
    if (batch.length === 0) return;
    try {
      const results = await this.runner.together(batch.map(({ item }) => item));
      batch.forEach((entry, index) => entry.resolve(results[index]!));
    } catch (error) {
      if (error instanceof DatabaseUnavailable) throw error;
      if (batch.length === 1 && !(error instanceof DatabaseBusy)) return batch[0]!.reject(error);
      const { alone = [], rest = [] } = Object.groupBy(batch, ({ item }) =>
        mustRunAlone(item, error) ? 'alone' : 'rest',
      );
      const half = Math.ceil(rest.length / 2);
      await this.run(rest.slice(0, half));
      await this.run(rest.slice(half));
      for (const { item, since, resolve } of alone) resolve(this.runAlone(item, since));
    }
  }

  private isFull(): boolean {
    const waiting = this.queue.length + this.limit.pendingCount;
    return Boolean(this.options.callersWait) && waiting >= MAX_WAITING_CALLERS;
  }

  private isOverdue(since: number): boolean {
    return Boolean(this.options.callersWait) && Date.now() - since > PATIENCE_MS;
  }
}

function mustRunAlone(item: unknown, error: unknown): boolean {
  return error instanceof BatchFailed ? error.suspects.has(item) : error instanceof DatabaseBusy;
}
