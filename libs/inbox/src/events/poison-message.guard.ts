import { Database, insist } from '@app/database';
import { Injectable } from '@nestjs/common';
import { randomUUID } from 'node:crypto';
import pLimit from 'p-limit';
import { NonRetryableError } from '../core/non-retryable.error.js';
import { DeadLettersService } from '../dead-letters/dead-letters.service.js';
import type { Message } from './message.js';

/** A message is parked once this many processes have died while handling it and nothing else. */
const MAX_CRASHES = 2;

/**
 * Finds a poison message: one that kills the process.
 *
 * After a restart, that message is in the first batch of its stream. So each first batch is noted
 * in the database until it is finished. If a dead process has left such a note, the batch's
 * messages are noted and handled one at a time, while nothing else runs. Later batches cost nothing.
 */
@Injectable()
export class PoisonMessageGuard {
  private readonly process = randomUUID();
  private readonly trusted = new Set<string>();
  private readonly running = new Set<Promise<unknown>>();
  /** Work starts in the order of its calls, and not while a message is being isolated. */
  private readonly inTurn = pLimit(1);

  constructor(
    private readonly letters: DeadLettersService,
    private readonly database: Database,
  ) {}

  /** Call it when streams may have been handled elsewhere, as after a rebalance. */
  reset(): void {
    this.trusted.clear();
  }

  async watch(
    stream: string,
    messages: Message[],
    signal: AbortSignal,
    handle: (messages: Message[]) => Promise<void>,
  ): Promise<void> {
    const isFirst = !this.trusted.has(stream);
    this.trusted.add(stream);
    // The stream's next owner must not take this process for dead.
    const clear = (): void => void this.clear(stream);
    if (isFirst) signal.addEventListener('abort', clear);
    try {
      const [work] = await this.inTurn(async () => {
        if (!isFirst || (await this.note(stream, signal)) === 0)
          return [this.track(handle(messages))];
        for (const message of messages) await this.alone(message, signal, () => handle([message]));
        return [];
      });
      await work;
    } finally {
      signal.removeEventListener('abort', clear);
      if (isFirst) await this.clear(stream);
    }
  }

  /** Runs other work on messages, so that it never overlaps one that is being isolated. */
  async run<Result>(work: () => Promise<Result>): Promise<Result> {
    const [result] = await this.inTurn(() => [this.track(work())] as const);
    return result;
  }

  /** Runs the work on one suspect message. Returns nothing if it was parked instead. */
  isolate<Result>(
    message: Message,
    signal: AbortSignal,
    work: () => Promise<Result>,
  ): Promise<Result | undefined> {
    return this.inTurn(() => this.alone(message, signal, work));
  }

  private async alone<Result>(
    message: Message,
    signal: AbortSignal,
    work: () => Promise<Result>,
  ): Promise<Result | undefined> {
    await Promise.allSettled(this.running);
    const name = JSON.stringify(message.occurrence);
    if ((await this.note(name, signal)) < MAX_CRASHES)
      return work().finally(() => this.clear(name));
    // Its note stays, in case a second poison message in its batch brings the batch back.
    const error = new NonRetryableError('The process died on it twice');
    await insist(signal, () => this.letters.park(message, error));
    return undefined;
  }

  private track<Result>(work: Promise<Result>): Promise<Result> {
    const forget = (): boolean => this.running.delete(work);
    this.running.add(work);
    work.then(forget, forget);
    return work;
  }

  /** @returns how many other processes have left this note behind. */
  private async note(name: string, signal: AbortSignal): Promise<number> {
    const [note] = await insist(signal, () =>
      this.database.query<{ crashCount: number }>(
        `INSERT INTO inbox_suspects AS old VALUES ($1, $2, 0) ON CONFLICT (name)
         DO UPDATE SET process = $2, deaths = old.deaths + (old.process <> $2)::int
         RETURNING deaths AS "crashCount"`,
        [name, this.process],
      ),
    );
    return note!.crashCount;
  }

  /** A note that stays by mistake only makes the next first batch slower. */
  private async clear(name: string): Promise<void> {
    await this.database.query('DELETE FROM inbox_suspects WHERE name = $1', [name]).catch(() => {});
  }
}
