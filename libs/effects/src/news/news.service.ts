import { Database, prune, type Batcher, type Transaction } from '@app/database';
import { text } from '@app/events';
import { HOUR, PeriodicTasks } from '@app/service';
import { Injectable } from '@nestjs/common';
import { Counter } from 'prom-client';
import { z } from 'zod';
import { EffectStore } from '../effect-store.js';
import { Effect } from '../effect.entity.js';
import { EffectSettings } from '../effects.settings.js';
import type { Adapter, Hint } from '../provider.js';
import { Routes } from '../routes.js';
import { afterNews } from './after-news.js';

/** Longer than providers repeat a webhook. A later repeat costs one call, and changes nothing. */
const EVENT_RETENTION_DAYS = 7;

const Storable = z.object({
  eventId: text(255),
  reference: text(512).optional(),
  objectId: text(255),
});

const events = new Counter({
  name: 'provider_events_total',
  help: "A provider's events about this service's effects, by how each first arrived",
  labelNames: ['provider', 'source'],
});

type Addressed = Hint & { reference: string };

type Source = 'webhook' | 'sweep';
type Arrival = Addressed & { provider: string; source: Source };

/** Stores each of a provider's events once, and tells its effect that there is news. */
@Injectable()
export class NewsService {
  private readonly batcher: Batcher<Arrival[], undefined>;

  constructor(
    private readonly store: EffectStore,
    private readonly routes: Routes,
    private readonly database: Database,
    config: EffectSettings,
    tasks: PeriodicTasks,
  ) {
    this.batcher = database.batcher(
      async (tx, deliveries) => {
        await this.takeIn(tx, deliveries.flat());
        return deliveries.map(() => undefined);
      },
      { callersWait: true, isolationLevel: 'READ COMMITTED' },
    );
    tasks.every(config.PROVIDER_SWEEP_MS, 'pass on early events', async () => {
      while (await database.begin((tx) => this.passOnEarly(tx)));
    });
    tasks.every(HOUR, 'prune provider events', () =>
      prune(
        database,
        `DELETE FROM provider_events WHERE ctid = ANY (ARRAY(
           SELECT ctid FROM provider_events WHERE received_at < now() - make_interval(days => $2)
           LIMIT $1)) RETURNING 1`,
        [EVENT_RETENTION_DAYS],
      ),
    );
  }

  /** Returns once it has committed. A hint about a kind that this provider lacks is dropped. */
  async receive(provider: Adapter, source: Source, hints: Hint[]): Promise<void> {
    const kinds = this.routes.kindsOf(provider);
    const storable = hints.filter((hint) => Storable.safeParse(hint).success);
    const arrivals = (await this.address(storable))
      .filter(({ reference }) => kinds.includes(reference.split(':')[0]!))
      .map((hint) => ({ ...hint, provider: provider.name, source }));
    if (arrivals.length > 0) await this.batcher.add(arrivals);
  }

  /** A hint with no reference is for the effect that has its object as a receipt. */
  private async address(hints: Hint[]): Promise<Addressed[]> {
    const addressed = hints.filter((hint): hint is Addressed => hint.reference !== undefined);
    const others = hints.filter(({ reference }) => reference === undefined);
    if (others.length === 0) return addressed;
    const owners = await this.database.query<{ reference: string; objectId: string }>(
      `SELECT id AS reference, receipt->>'id' AS "objectId" FROM external_effects
       WHERE receipt->>'id' = ANY($1) AND receipt IS NOT NULL AND receipt->>'reference' IS NULL`,
      [others.map(({ objectId }) => objectId)],
    );
    const found = owners.flatMap((owner) =>
      others
        .filter((hint) => hint.objectId === owner.objectId)
        .map((hint) => ({ ...hint, ...owner })),
    );
    return [...addressed, ...found];
  }

  /**
   * After a restore, an event can come before its effect has been started again. It is then stored
   * whole, and taken in once more when the effect exists.
   * @returns whether there were any.
   */
  private async passOnEarly(tx: Transaction): Promise<boolean> {
    const rows = await tx.query<{ early: Arrival }>(
      `DELETE FROM provider_events WHERE ctid = ANY (ARRAY(
         SELECT ctid FROM provider_events
         WHERE early IS NOT NULL AND EXISTS (SELECT FROM external_effects WHERE id = effect_id)
         LIMIT 500 FOR UPDATE SKIP LOCKED)) RETURNING early`,
    );
    if (rows.length > 0)
      await this.takeIn(
        tx,
        rows.map(({ early }) => early),
      );
    return rows.length > 0;
  }

  private async takeIn(tx: Transaction, all: Arrival[]): Promise<void> {
    const locked = await this.store.lock(
      tx,
      all.map(({ reference }) => reference),
    );
    const effects = new Map(locked.map((effect) => [effect.id, effect]));
    const stored = await tx.query<{ name: string }>(
      `INSERT INTO provider_events (provider, id, effect_id, early)
       SELECT each->>'provider', each->>'eventId', each->>'reference',
         CASE WHEN each->>'reference' <> ALL($2) THEN each END
       FROM json_array_elements($1) AS each
       ON CONFLICT DO NOTHING RETURNING provider || ' ' || id AS name`,
      [JSON.stringify(all), [...effects.keys()]],
    );

    const fresh = new Set(stored.map(({ name }) => name));
    const told = new Set<(typeof locked)[number]>();
    for (const { provider, source, eventId, reference, objectId, succeeded } of all) {
      const effect = effects.get(reference);
      if (!effect || !fresh.delete(`${provider} ${eventId}`)) continue;
      effect.news.push({ objectId, succeeded });
      told.add(effect);
      tx.afterCommit(() => events.inc({ provider, source }));
    }
    for (const effect of told) {
      const { id, news, onlyNews, dueAt } = afterNews(effect, effect.now);
      if (news.length === 0) continue;
      // It leaves the version alone, so that an attempt which is under way keeps its lease.
      tx.updateLater(Effect, { id, news, onlyNews, dueAt });
      this.store.wakeWorker(tx, effect.request);
    }
  }
}
