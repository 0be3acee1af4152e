import { Database, insist } from '@app/database';
import { messageOf, PeriodicTasks, SECOND } from '@app/service';
import { Injectable, Logger, type BeforeApplicationShutdown } from '@nestjs/common';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { DeadLettersService } from '../dead-letters/dead-letters.service.js';
import { Attempts, type NextStep } from '../events/attempts.js';
import { PoisonMessageGuard } from '../events/poison-message.guard.js';
import { Receiver } from '../events/receiver.js';
import { toMessage } from '../events/stored-message.js';
import { WaitingMessagesService, type Leased, type Queue } from './waiting-messages.service.js';

const POLL_MS = 250;
/** Longer than the idle timeout. If it runs out, the claim prevents a duplicate. */
const LEASE_MS = 20 * SECOND;
const [MIN_WINDOW, MAX_WINDOW] = [2, 256];
/** Once so many retries have succeeded, the next may share a transaction again. */
const TRUSTED_WINDOW = 32;
/** Each failure pauses its queue for this long, so failing retries leave room for healthy work. */
const PAUSE_PER_FAILURE_MS = 25;

interface Pace extends Queue {
  /** How many may run at a time. Each success adds one, and each failure halves it. */
  window: number;
  running: number;
  pausedUntil: number;
}

/** Attempts waiting messages when they are due. Each queue has its own pace, so none starves another. */
@Injectable()
export class RetryWorker implements BeforeApplicationShutdown {
  private readonly paces = new Map<string, Pace>();
  private readonly running = new Set<Promise<void>>();
  private stopping = false;
  private wake = (): void => {};

  constructor(
    private readonly waiting: WaitingMessagesService,
    private readonly attempts: Attempts,
    private readonly receiver: Receiver,
    private readonly letters: DeadLettersService,
    private readonly guard: PoisonMessageGuard,
    private readonly database: Database,
    tasks: PeriodicTasks,
  ) {
    tasks.every(POLL_MS, 'retry waiting messages', () => this.drain());
  }

  async beforeApplicationShutdown(): Promise<void> {
    this.stopping = true;
    await Promise.race([Promise.all(this.running), sleep(10 * SECOND, null, { ref: false })]);
  }

  /** Leases for as long as attempts keep ending, since each may make its key's next message due. */
  private async drain(): Promise<void> {
    const { gate } = this.database;
    const paces = this.receiver.types.flatMap((type) =>
      [false, true].map((failed) => this.paceOf({ type, failed })),
    );
    while (paces.length > 0 && !this.stopping && !gate.closedBecause) {
      const { signal } = gate;
      const now = Date.now();
      const woken = new Promise<void>((resolve) => (this.wake = resolve));
      const queues = paces
        .filter(({ window, running, pausedUntil }) => running < window && pausedUntil <= now)
        .map(({ type, failed, window, running }) => ({ type, failed, room: window - running }));
      const wasBusy = this.running.size > 0;
      for (const leased of await this.waiting.lease(queues, LEASE_MS)) this.start(leased, signal);
      const pauses = paces.map(({ pausedUntil }) => pausedUntil - now).filter((ms) => ms > 0);
      if (!wasBusy && this.running.size === 0 && pauses.length === 0) return;
      await Promise.race([woken, sleep(Math.min(POLL_MS, ...pauses))]);
      await nextTurn(); // Attempts that end together make room together.
    }
  }

  private start(leased: Leased, signal: AbortSignal): void {
    const pace = this.paceOf(leased);
    pace.running++;
    const task = this.retry(leased, signal)
      .catch((error: unknown) => {
        Logger.warn(`Cannot record a retry yet: ${messageOf(error)}`, 'Inbox');
        return false;
      })
      .then((succeeded) => {
        pace.running--;
        this.running.delete(task);
        this.wake();
        if (succeeded) return void (pace.window = Math.min(MAX_WINDOW, pace.window + 1));
        pace.window = Math.max(MIN_WINDOW, Math.floor(pace.window / 2));
        pace.pausedUntil = Math.max(pace.pausedUntil, Date.now()) + PAUSE_PER_FAILURE_MS;
      });
    this.running.add(task);
  }

  /** @returns false if it must wait again. */
  private async retry(leased: Leased, signal: AbortSignal): Promise<boolean> {
    const message = toMessage(leased);
    const alone = leased.failed && this.paceOf(leased).window < TRUSTED_WINDOW;
    const attempt = async (): Promise<NextStep> => {
      const event = this.attempts.read(message);
      return 'kind' in event ? event : this.attempts.attempt(event, leased, { alone });
    };
    // Two leases that ran out may mean that this message kills the process.
    const step = await (leased.leases > 2
      ? this.guard.isolate(message, signal, attempt)
      : this.guard.run(attempt));
    if (step?.kind === 'wait') {
      await insist(signal, () => this.waiting.postpone(leased.id, step));
      return false;
    }
    if (step?.kind === 'park') await insist(signal, () => this.letters.park(message, step.error));
    await insist(signal, () => this.waiting.remove(leased.id, signal));
    return true;
  }

  private paceOf({ type, failed }: Queue): Pace {
    const first = { type, failed, window: MIN_WINDOW, running: 0, pausedUntil: 0 };
    return this.paces.getOrInsert(`${failed} ${type}`, first);
  }
}
