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
  /** For each key, its last unfinished work. It resolves to whether the key is waiting. */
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
    // They count as backlog while they wait for the guard, and after that key by key.
    const { promise: dispatched, resolve: onDispatch } = Promise.withResolvers<void>();
    void this.count(
      messages.map((message) => ({ message })),
      dispatched,
    );
    const dispatch = (some: Message[]): Promise<void> => {
      const work = this.dispatch(some, signal);
      if (some.at(-1) === messages.at(-1)) onDispatch();
      return work;
    };
    return this.guard.watch(stream, messages, signal, dispatch).finally(onDispatch);
  }

  /** Resolves when more messages may be delivered. */
  async room(): Promise<void> {
    while (this.backlog >= MAX_BACKLOG) await new Promise<void>((go) => this.onRoom.push(go));
  }

  private async dispatch(messages: Message[], signal: AbortSignal): Promise<void> {
    const work: Promise<unknown>[] = [];
    const byKey = new Map<string, ReceivedEvent[]>();
    for (const message of messages) {
      const event = this.attempts.read(message);
      if ('kind' in event)
        work.push(this.count([{ message }], this.record(message, event, signal)));
      else if (event.orderingKey === undefined)
        work.push(this.count([event], this.handle(event, false, signal)));
      else byKey.getOrInsert(event.orderingKey, []).push(event);
    }
    const waitingKeys = insist(signal, () => this.waiting.keysAmong([...byKey.keys()]));
    for (const [key, events] of byKey) {
      const before = this.tails.get(key)?.catch(() => false);
      const isBehind = async (): Promise<boolean> => (await before) || (await waitingKeys).has(key);
      const tail = this.handleInOrder(events, isBehind(), signal).finally(() => {
        if (this.tails.get(key) === tail) this.tails.delete(key);
      });
      this.tails.set(key, tail);
      work.push(this.count(events, tail));
    }
    for (const result of await Promise.allSettled([waitingKeys, ...work])) {
      if (result.status === 'rejected') throw result.reason;
    }
  }

  /** Takes the events of one key. Returns whether the key is waiting afterwards. */
  private async handleInOrder(
    events: ReceivedEvent[],
    keyIsWaiting: Promise<boolean>,
    signal: AbortSignal,
  ): Promise<boolean> {
    let isBehind = await keyIsWaiting;
    signal.throwIfAborted();
    if (!isBehind && events.length > 1 && (await this.attempts.applyInOne(events))) return false;
    for (const event of events) isBehind = await this.handle(event, isBehind, signal);
    return isBehind;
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
    if (step.kind === 'park') await this.record(event.message, step, signal);
    return step.kind === 'wait';
  }

  private async record(message: Message, step: NextStep, signal: AbortSignal): Promise<void> {
    if (step.kind === 'park') await insist(signal, () => this.letters.park(message, step.error));
  }

  /** Counts messages as backlog until their work has ended. */
  private count(items: { message: Message }[], work: Promise<unknown>): Promise<unknown> {
    let weight = items.length;
    for (const { message } of items)
      weight += Math.floor((message.value?.length ?? 0) / BYTES_PER_MESSAGE);
    this.backlog += weight;
    const release = (): void => {
      this.backlog -= weight;
      if (this.backlog < MAX_BACKLOG) for (const go of this.onRoom.splice(0)) go();
    };
    work.then(release, release);
    return work;
  }
}
