import { insist } from '@app/database';
import type { Consumer } from 'kafkajs';
import { setMaxListeners } from 'node:events';
import pLimit from 'p-limit';
import type { Position } from '../admin/topics.js';
import { nameOf, type Partition, type Positions } from './positions.js';

/**
 * A member's partitions, from one starting point on. It ends with a rebalance, a rewind or a change
 * of database. Batches finish in any order, and an offset moves only past those that have all finished.
 */
export class Assignment {
  /** Resolves once the consumer has been sent to its starting point, or the assignment has ended. */
  readonly ready: Promise<void>;
  readonly signal: AbortSignal;
  private readonly ending = new AbortController();
  private readonly tails = new Map<string, Promise<void>>();
  private readonly uncommitted = new Map<string, Position>();
  private readonly oneCommitAtATime = pLimit(1);
  private started = false;

  /** @param database Aborts if the database may have gone back in time. */
  constructor(
    readonly partitions: Partition[],
    private readonly consumer: Consumer,
    private readonly positions: Positions,
    database: AbortSignal,
  ) {
    this.signal = AbortSignal.any([this.ending.signal, database]);
    setMaxListeners(0, this.signal); // One for each partition.
    this.ready = this.start().catch(() => this.end());
  }

  isActive(): boolean {
    return this.started && !this.signal.aborted;
  }

  /** Whether this partition has had no batch yet. */
  isNew(partition: Partition): boolean {
    return !this.tails.has(nameOf(partition));
  }

  end(): void {
    this.ending.abort();
  }

  /** Moves the partition's offset to `next`, once this work and all before it have finished. */
  follow(next: Position, work: Promise<void>): Promise<void> {
    const name = nameOf(next);
    const tail = Promise.all([this.tails.get(name), work]).then(() => {
      this.uncommitted.set(name, next);
    });
    this.tails.set(name, tail);
    // Nothing later may pass it. The next assignment starts from the stored positions.
    return tail.catch(() => this.end());
  }

  async finished(): Promise<void> {
    await Promise.allSettled(this.tails.values());
  }

  /** Stores the positions in the database, and then commits them to Kafka. */
  commit(): Promise<void> {
    return this.oneCommitAtATime(async () => {
      const positions = [...this.uncommitted.values()];
      if (positions.length === 0 || this.signal.aborted) return;
      await this.positions.store(positions, this.signal);
      await this.consumer.commitOffsets(positions);
      for (const position of positions) {
        if (this.uncommitted.get(nameOf(position)) === position)
          this.uncommitted.delete(nameOf(position));
      }
    });
  }

  private async start(): Promise<void> {
    const starts = await insist(this.signal, async () => {
      const found = await this.positions.starts(this.partitions);
      await this.positions.store(found, this.signal);
      return found;
    });
    this.signal.throwIfAborted();
    for (const position of starts) {
      this.consumer.seek(position);
      this.uncommitted.set(nameOf(position), position);
    }
    this.started = true;
  }
}
