import { Database, type Batcher, type RowKey, type Transaction } from '@app/database';
import { Problem } from '@app/service';
import { Injectable } from '@nestjs/common';
import { ControlService } from '../control/control.service.js';
import { StoredKey } from './entities.js';

export type Result = Omit<StoredKey, 'key' | 'createdAt'>;
export type Effect = (tx: Transaction) => Result | Promise<Result>;

export interface Found {
  result: Result;
  replayed: boolean;
}

/** Idempotency keys. A key, its effect and its result commit together. */
@Injectable()
export class KeysService {
  /** In memory, since a crash ends the requests too. The mock is therefore one process. */
  private readonly inFlight = new Set<string>();
  private readonly batcher: Batcher<
    { key: string; effect?: Effect; locks?: RowKey | undefined },
    Found | undefined
  >;

  constructor(database: Database, control: ControlService) {
    this.batcher = database.batcher(
      async (tx, requests) => {
        const rows = await tx.query<StoredKey>(
          `SELECT key, request, status, body, created_at AS "createdAt" FROM idempotency_keys WHERE key = ANY($1)`,
          [requests.map(({ key }) => key)],
        );
        const stored = new Map(rows.map((row) => [row.key, row]));
        const oldest = Date.now() - control.settings.keyRetentionMs;
        const found: (Found | undefined)[] = [];
        for (const { locks } of requests) if (locks) tx.willLock(locks);
        for (const { key, effect } of requests) {
          const earlier = stored.get(key);
          if (earlier && (earlier.request === null || earlier.createdAt.getTime() > oldest)) {
            found.push({ result: earlier, replayed: true });
          } else if (effect) {
            tx.nextItem();
            const result = await effect(tx);
            const row = { key, ...result, createdAt: new Date() };
            if (earlier) tx.updateLater(StoredKey, row);
            else tx.insertLater(StoredKey, row);
            found.push({ result, replayed: false });
          } else {
            found.push(undefined);
          }
        }
        return found;
      },
      { callersWait: true },
    );
  }

  async lookup(key: string): Promise<Result | undefined> {
    return (await this.batcher.add({ key }))?.result;
  }

  /** Holds the key while `prepare` runs. Then it replays the key's result, or runs the effect. */
  async use(key: string, prepare: () => Effect | Promise<Effect>, locks?: RowKey): Promise<Found> {
    if (this.inFlight.has(key)) {
      throw new Problem(409, 'A request under this key is in flight', { retryAfterSeconds: 1 });
    }
    this.inFlight.add(key);
    try {
      return (await this.batcher.add({ key, effect: await prepare(), locks }))!;
    } finally {
      this.inFlight.delete(key);
    }
  }
}
