import { Database, insist } from '@app/database';
import { Injectable } from '@nestjs/common';
import { DeadLettersService } from '../dead-letters/dead-letters.service.js';
import { WaitingMessagesService } from '../waiting/waiting-messages.service.js';
import { Attempts, type NextStep } from './attempts.js';
import type { Message } from './message.js';
import { PoisonMessageGuard } from './poison-message.guard.js';
import type { ReceivedEvent } from './receiver.js';

/** About three full batches. More would stay in memory long enough to be costly to collect. */
const MAX_BACKLOG = 1500;
/** A large message counts as one for each of these. */
const BYTES_PER_MESSAGE = 16 * 1024;

const FIRST_ATTEMPT = { failures: 0, failingForMs: 0 };

/**
 * What a transport calls. Messages with one key are handled in order, and different keys side by
 * side. One that cannot be applied now is stored as a waiting message, with all that follow it
 * under its key, so it holds up neither its stream nor any other key.
 */
@Injectable()
export class Deliveries {
  /** For each key, its last unfinished message. It resolves to whether the key is waiting. */
  private readonly tails = new Map<string, Promise<boolean>>();
  private readonly onRoom: (() => void)[] = [];
  private backlog = 0;

  constructor(
    private readonly attempts: Attempts,
    private readonly waiting: WaitingMessagesService,
    private readonly letters: DeadLettersService,
    private readonly guard: PoisonMessageGuard,
    private readonly database: Database,
  ) {}

  /**
   * Resolves once each message is applied, waiting or parked, and may be acknowledged. The next
   * call for the stream need not wait for that.
   * @param signal Gives up the messages that are not finished. The call then rejects.
   */
  deliver(stream: string, messages: Message[], signal = this.database.gate.signal): Promise<void> {
    return this.guard.watch(stream, messages, signal, (some) => this.dispatch(some, signal));
  }

  /** Resolves when more messages may be delivered. */
  async room(): Promise<void> {
    while (this.backlog >= MAX_BACKLOG) await new Promise<void>((go) => this.onRoom.push(go));
  }

  private async dispatch(messages: Message[], signal: AbortSignal): Promise<void> {
    const readings = messages.map((message) => this.attempts.read(message));
    const keys = readings.flatMap((each) => ('kind' in each ? [] : (each.orderingKey ?? [])));
    const waitingKeys = insist(signal, () => this.waiting.keysAmong(keys));
    const results = await Promise.allSettled([
      waitingKeys,
      ...readings.map((reading, index) => {
        const message = messages[index]!;
        const work =
          'kind' in reading
            ? this.record(message, reading, signal)
            : this.inOrder(reading, waitingKeys, signal);
        return this.count(message, work);
      }),
    ]);
    for (const result of results) if (result.status === 'rejected') throw result.reason;
  }

  private inOrder(
    event: ReceivedEvent,
    waitingKeys: Promise<Set<string>>,
    signal: AbortSignal,
  ): Promise<boolean> {
    const { orderingKey: key } = event;
    if (key === undefined) return this.handle(event, false, signal);
    const before = this.tails.get(key)?.catch(() => false);
    const tail = (async () => {
      const isBehind = (await before) || (await waitingKeys).has(key);
      return this.handle(event, isBehind, signal);
    })();
    const forget = (): unknown => this.tails.get(key) === tail && this.tails.delete(key);
    this.tails.set(key, tail);
    tail.then(forget, forget);
    return tail;
  }

  /** @returns whether the event has become a waiting message. */
  private async handle(
    event: ReceivedEvent,
    isBehind: boolean,
    signal: AbortSignal,
  ): Promise<boolean> {
    signal.throwIfAborted();
    const step: NextStep = isBehind
      ? { kind: 'wait', delayMs: 0 }
      : await this.attempts.attempt(event, FIRST_ATTEMPT);
    if (step.kind === 'wait') await insist(signal, () => this.waiting.add(event, step));
    else await this.record(event.message, step, signal);
    return step.kind === 'wait';
  }

  private async record(message: Message, step: NextStep, signal: AbortSignal): Promise<void> {
    if (step.kind === 'park') await insist(signal, () => this.letters.park(message, step.error));
  }

  private count({ value }: Message, work: Promise<unknown>): Promise<unknown> {
    const weight = 1 + Math.floor((value?.length ?? 0) / BYTES_PER_MESSAGE);
    this.backlog += weight;
    return work.finally(() => {
      this.backlog -= weight;
      if (this.backlog < MAX_BACKLOG) for (const go of this.onRoom.splice(0)) go();
    });
  }
}
