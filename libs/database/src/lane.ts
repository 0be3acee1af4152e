import { SECOND } from '@app/service';
import { DatabaseBusy, DatabaseUnavailable, Overloaded } from './errors.js';

/** Enough to spread the cost of a commit thinly, and few enough to hold its locks briefly. */
const MAX_MEMBERS = 500;
/** A member that fails alone is tried this often before its error stands. */
const MAX_ATTEMPTS = 3;
const MAX_WAITING_CALLERS = 2000;
const CALLER_PATIENCE_MS = 4 * SECOND;

/**
 * `stream`: items keep their order. One that must be tried later takes all behind it along.
 * `requests`: callers are waiting, so a queue that is too long or too slow refuses them.
 */
export type LaneKind = 'stream' | 'requests';

interface Member<Item, Result> {
  item: Item;
  since: number;
  resolve: (result: Result) => void;
  reject: (error: unknown) => void;
}

/**
 * Runs items in groups, one group at a time. There is no timer: a lone item waits for nothing,
 * and those that arrive meanwhile form the next group. A group that fails is halved until the
 * item to blame stands alone, so `run` must leave no trace when it throws.
 */
export class Lane<Item, Result> {
  private readonly waiting: Member<Item, Result>[] = [];
  private busy = false;

  constructor(
    private readonly kind: LaneKind,
    private readonly run: (items: Item[]) => Promise<Result[]>,
  ) {}

  add(item: Item): Promise<Result> {
    if (this.kind === 'requests' && this.waiting.length >= MAX_WAITING_CALLERS) {
      return Promise.reject(new Overloaded());
    }
    // Everything that this turn of the event loop has already read joins the first group.
    if (!this.busy) setImmediate(() => void this.drain());
    this.busy = true;
    return new Promise((resolve, reject) => {
      this.waiting.push({ item, since: Date.now(), resolve, reject });
    });
  }

  private async drain(): Promise<void> {
    while (this.waiting.length > 0) {
      const group = this.waiting.splice(0, MAX_MEMBERS);
      await this.settle(group).catch((error: unknown) => {
        // A member that has its result already keeps it.
        for (const member of [...group, ...this.waiting.splice(0)]) member.reject(error);
      });
    }
    this.busy = false;
  }

  private async settle(candidates: Member<Item, Result>[], attempt = 1): Promise<void> {
    const group = this.kind === 'requests' ? stillWanted(candidates) : candidates;
    if (group.length === 0) return;
    try {
      const results = await this.run(group.map(({ item }) => item));
      group.forEach((member, index) => member.resolve(results[index]!));
    } catch (error) {
      if (error instanceof DatabaseUnavailable) throw error;
      const busy = error instanceof DatabaseBusy;
      if (group.length > 1) {
        const half = Math.ceil(group.length / 2);
        await this.settle(group.slice(0, half));
        await this.settle(group.slice(half));
      } else if (this.kind === 'requests' || (!busy && attempt >= MAX_ATTEMPTS)) {
        group[0]!.reject(error);
      } else if (busy) {
        throw error;
      } else {
        await this.settle(group, attempt + 1);
      }
    }
  }
}

function stillWanted<Item, Result>(members: Member<Item, Result>[]): Member<Item, Result>[] {
  const oldest = Date.now() - CALLER_PATIENCE_MS;
  for (const member of members) if (member.since < oldest) member.reject(new Overloaded());
  return members.filter(({ since }) => since >= oldest);
}
