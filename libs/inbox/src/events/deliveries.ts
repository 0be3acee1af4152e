import { Database } from '@app/database';
import { Injectable } from '@nestjs/common';
import { randomUUID } from 'node:crypto';
import pLimit from 'p-limit';
import { Refusal } from '../core/refusal.js';
import { DeadLetters } from '../dead-letters/dead-letters.js';
import type { Message } from './message.js';
import { Receiver } from './receiver.js';

/** A message is parked once this many processes have died while handling it and nothing else. */
const MAX_DEATHS = 2;

/**
 * What a transport calls. When `deliver` resolves, each message is applied or parked for good,
 * and may be acknowledged.
 *
 * A message that kills the process is back in the first batch after the restart. So the first
 * batch of each stream is noted in the database, and handled with no other beside it. If a note
 * is there already, its messages are noted and handled one by one. Later batches cost nothing.
 */
@Injectable()
export class Deliveries {
  private readonly process = randomUUID();
  private readonly trusted = new Set<string>();
  private readonly oneAtATime = pLimit(1);

  constructor(
    private readonly receiver: Receiver,
    private readonly letters: DeadLetters,
    private readonly database: Database,
  ) {}

  /** Call it when streams may have been handled elsewhere, as after a rebalance. */
  distrustAll(): void {
    this.trusted.clear();
  }

  /** @returns true for a first batch. Acknowledge it at once, so that the next becomes first. */
  async deliver(stream: string, messages: Message[]): Promise<boolean> {
    if (this.trusted.has(stream)) {
      await this.applyOrPark(messages);
      return false;
    }
    await this.oneAtATime(async () => {
      const deaths = await this.note(stream);
      await (deaths ? this.oneByOne(messages) : this.applyOrPark(messages));
      await this.clear(stream);
    });
    this.trusted.add(stream);
    return true;
  }

  private async applyOrPark(messages: Message[]): Promise<void> {
    await Promise.all(
      messages.map(async (message) => {
        const refusal = await this.receiver.receive(message);
        if (refusal) await this.letters.park(message, refusal);
      }),
    );
  }

  private async oneByOne(messages: Message[]): Promise<void> {
    for (const message of messages) {
      const name = JSON.stringify(message.occurrence);
      const deaths = await this.note(name);
      if (deaths < MAX_DEATHS) await this.applyOrPark([message]).finally(() => this.clear(name));
      // Its note stays, in case a second killer in this batch brings the batch back.
      else await this.letters.park(message, new Refusal('failed', 'The process died on it twice'));
    }
  }

  /** @returns how many other processes left this note behind. */
  private async note(name: string): Promise<number> {
    const [note] = await this.database.query<{ deaths: number }>(
      `INSERT INTO inbox_suspects AS old VALUES ($1, $2, 0) ON CONFLICT (name)
       DO UPDATE SET process = $2, deaths = old.deaths + (old.process <> $2)::int RETURNING deaths`,
      [name, this.process],
    );
    return note!.deaths;
  }

  private clear(name: string): Promise<unknown> {
    return this.database.query('DELETE FROM inbox_suspects WHERE name = $1', [name]);
  }
}
