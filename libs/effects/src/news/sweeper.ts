import { Database } from '@app/database';
import { liveGauge, PeriodicTasks, SECOND } from '@app/service';
import { Injectable } from '@nestjs/common';
import { EffectSettings } from '../effects.settings.js';
import type { Adapter, OffersEventList } from '../provider.js';
import { Routes } from '../routes.js';
import { NewsService } from './news.service.js';

type Listing = Adapter & OffersEventList;

/**
 * Reads each provider's list of events, for what a lost webhook would have said. The cursor is in
 * the database, so a restore takes it back together with what the events had changed.
 */
@Injectable()
export class Sweeper {
  private readonly startedAt = Date.now();
  private readonly sweptAt = new Map<Listing, number>();
  private readonly sweeping = new Set<Listing>();

  constructor(
    private readonly database: Database,
    private readonly routes: Routes,
    private readonly news: NewsService,
    config: EffectSettings,
    tasks: PeriodicTasks,
  ) {
    tasks.every(config.PROVIDER_SWEEP_MS, "read a provider's events", () =>
      Promise.all(this.providers().map((provider) => this.sweep(provider))),
    );
    liveGauge(
      'provider_sweep_age_seconds',
      "How long ago this replica last read a provider's events to their end",
      ['provider'],
      async () =>
        this.providers().map((provider) => ({
          provider: provider.name,
          value: (Date.now() - (this.sweptAt.get(provider) ?? this.startedAt)) / SECOND,
        })),
    );
  }

  private providers(): Listing[] {
    return this.routes.providers.filter((each): each is Listing => each.listEvents !== undefined);
  }

  private async sweep(provider: Listing): Promise<void> {
    // If another provider has failed, the next round can start while this one is still reading.
    if (this.sweeping.has(provider)) return;
    this.sweeping.add(provider);
    try {
      while (await this.readPage(provider));
      this.sweptAt.set(provider, Date.now());
    } finally {
      this.sweeping.delete(provider);
    }
  }

  /** @returns whether there is more to read. */
  private async readPage(provider: Listing): Promise<boolean> {
    const { inReachSince } = this.database;
    const [stored] = await this.database.query<{ cursor: string }>(
      'SELECT cursor FROM provider_cursors WHERE provider = $1',
      [provider.name],
    );
    const { hints, cursor, hasMore } = await provider.listEvents(stored?.cursor);
    await this.news.receive(provider, 'sweep', hints);
    if (cursor === undefined || cursor === stored?.cursor) return hasMore;
    await this.database.begin(async (tx) => {
      // The cursor stays if the page's events may have been forgotten, or another replica has moved it.
      if (this.database.inReachSince > inReachSince) return;
      await tx.query(
        `INSERT INTO provider_cursors AS stored VALUES ($1, $2)
         ON CONFLICT (provider) DO UPDATE SET cursor = $2 WHERE stored.cursor = $3`,
        [provider.name, cursor, stored?.cursor],
      );
    });
    return hasMore;
  }
}
