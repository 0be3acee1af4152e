import { Database, prune, type Batcher, type Transaction } from '@app/database';
import { text } from '@app/events';
import { HOUR, PeriodicTasks } from '@app/service';
import { Injectable } from '@nestjs/common';
import { Counter } from 'prom-client';
import { z } from 'zod';
import { EffectStore } from '../effect-store.js';
import { Effect } from '../effect.entity.js';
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

interface Delivery<Each = Addressed> {
  provider: Adapter;
  source: 'webhook' | 'sweep';
  hints: Each[];
}

/** Stores each of a provider's events once, and tells its effect that there is news. */
@Injectable()
export class NewsService {
  private readonly batcher: Batcher<Delivery, undefined>;

  constructor(
    private readonly store: EffectStore,
    private readonly routes: Routes,
    private readonly database: Database,
    tasks: PeriodicTasks,
  ) {
    this.batcher = database.batcher(
      async (tx, deliveries) => {
        await this.takeIn(tx, deliveries);
        return deliveries.map(() => undefined);
      },
      { callersWait: true, isolationLevel: 'READ COMMITTED' },
    );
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

  /** Returns once it has committed. A hint about anything but this provider's effects is dropped. */
  async receive(delivery: Delivery<Hint>): Promise<void> {
    const kinds = this.routes.kindsOf(delivery.provider);
    const storable = delivery.hints.filter((hint) => Storable.safeParse(hint).success);
    const hints = (await this.address(storable)).filter(({ reference }) =>
      kinds.includes(reference.split(':')[0]!),
    );
    if (hints.length > 0) await this.batcher.add({ ...delivery, hints });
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

  private async takeIn(tx: Transaction, deliveries: Delivery[]): Promise<void> {
    const all = deliveries.flatMap(({ provider, source, hints }) =>
      hints.map((hint) => ({ ...hint, provider: provider.name, source })),
    );
    const locked = await this.store.lock(
      tx,
      all.map(({ reference }) => reference),
    );
    const effects = new Map(locked.map((effect) => [effect.id, effect]));
    const ours = all.filter(({ reference }) => effects.has(reference));
    const stored = await tx.query<{ name: string }>(
      `INSERT INTO provider_events (provider, id, effect_id)
       SELECT * FROM unnest($1::text[], $2::text[], $3::text[])
       ON CONFLICT DO NOTHING RETURNING provider || ' ' || id AS name`,
      (['provider', 'eventId', 'reference'] as const).map((field) =>
        ours.map((each) => each[field]),
      ),
    );

    const fresh = new Set(stored.map(({ name }) => name));
    const told = new Set<(typeof locked)[number]>();
    for (const { provider, source, eventId, reference, objectId, succeeded } of ours) {
      if (!fresh.delete(`${provider} ${eventId}`)) continue;
      const effect = effects.get(reference)!;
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
