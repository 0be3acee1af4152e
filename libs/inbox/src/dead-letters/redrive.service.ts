import { DatabaseUnavailable } from '@app/database';
import { MAX_PAGE_SIZE } from '@app/service';
import { Injectable } from '@nestjs/common';
import { Attempts } from '../events/attempts.js';
import { toMessage } from '../events/stored-message.js';
import { WaitingMessagesService } from '../waiting/waiting-messages.service.js';
import type { DeadLetter } from './dead-letter.js';
import { DeadLettersService, type LetterQuery } from './dead-letters.service.js';

type Filter = Pick<LetterQuery, 'reason' | 'operationId'>;

/** What an operator says about a redrive. Both are recorded. */
interface Reasons {
  override?: string | undefined;
  note?: string | undefined;
}

export interface Tally {
  matched: number;
  resolved: number;
}

/** An operator waits for the result, so a failure is not retried. */
const LAST_ATTEMPT = { failures: 0, failingForMs: Infinity };

/** Resolves dead letters on an operator's word. */
@Injectable()
export class RedriveService {
  constructor(
    private readonly letters: DeadLettersService,
    private readonly attempts: Attempts,
    private readonly waiting: WaitingMessagesService,
  ) {}

  /** A letter is closed after its work commits. A crash between them leaves a harmless replay. */
  async redrive(letters: DeadLetter[], { override, note }: Reasons): Promise<number> {
    const applied: string[] = [];
    const tails = new Map<string, Promise<void>>();
    // Letters with one key go in order, and different keys side by side.
    for (const letter of letters) {
      const key = letter.key?.toString('hex') ?? letter.id;
      const apply = async (): Promise<void> => {
        if (await this.apply(letter, override !== undefined)) applied.push(letter.id);
      };
      tails.set(key, tails.get(key)?.then(apply) ?? apply());
    }
    await Promise.all(tails.values());
    const recorded = [override, note].filter(Boolean).join('. ') || undefined;
    await this.letters.close(applied, 'redriven', recorded);
    return applied.length;
  }

  /** A gap holds no message, so it is left open. */
  redriveAll(filter: Filter, reasons: Reasons): Promise<Tally> {
    return this.inPages(filter, (letters) =>
      this.redrive(
        letters.filter(({ reason }) => reason !== 'gap'),
        reasons,
      ),
    );
  }

  discardAll(filter: Filter, note: string | undefined): Promise<Tally> {
    return this.inPages(filter, async (letters) => {
      await this.letters.close(
        letters.map(({ id }) => id),
        'discarded',
        note,
      );
      return letters.length;
    });
  }

  private async apply(letter: DeadLetter, isOverridden: boolean): Promise<boolean> {
    const event = this.attempts.read(toMessage(letter));
    const evenIfExpired = isOverridden && letter.reason === 'expired';
    const step =
      'kind' in event ? event : await this.attempts.attempt(event, LAST_ATTEMPT, { evenIfExpired });
    if (step.kind === 'park') await this.letters.refuseAgain(letter.id, step.error);
    if (step.kind === 'wait' && !('kind' in event)) {
      if (step.error) throw new DatabaseUnavailable('The letter is still open');
      await this.waiting.add(event, step); // Its time has not come, or its handler is busy.
    }
    return step.kind !== 'park';
  }

  private async inPages(
    { reason, operationId }: Filter,
    resolve: (letters: DeadLetter[]) => Promise<number>,
  ): Promise<Tally> {
    const tally = { matched: 0, resolved: 0 };
    let cursor: string | undefined;
    do {
      const query = { reason, operationId, status: 'open', cursor, limit: MAX_PAGE_SIZE } as const;
      const { items, nextCursor } = await this.letters.list(query, 'ASC');
      tally.matched += items.length;
      tally.resolved += await resolve(items);
      cursor = nextCursor ?? undefined;
    } while (cursor);
    return tally;
  }
}
