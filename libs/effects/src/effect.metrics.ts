import { Database } from '@app/database';
import { liveGauge } from '@app/service';
import { Injectable } from '@nestjs/common';
import { KIND } from './effect.entity.js';
import { Routes } from './routes.js';

const OPEN = `SELECT *, ${KIND} AS kind FROM external_effects
  WHERE status IN ('unknown', 'accepted', 'review')`;

@Injectable()
export class EffectMetrics {
  constructor(database: Database, routes: Routes) {
    liveGauge('effects_open', 'Effects that wait for something', ['kind', 'status'], () =>
      database.query(
        `SELECT kind, status, count(id)::int AS value
         FROM unnest($1::text[]) AS kind CROSS JOIN unnest('{unknown,accepted,review}'::text[]) AS status
         FULL JOIN (${OPEN}) AS open USING (kind, status) GROUP BY kind, status`,
        [routes.kinds],
      ),
    );
    liveGauge(
      'effects_oldest_unknown_seconds',
      'The age of the oldest effect that gets no clear answer',
      ['kind'],
      () =>
        database.query(
          `SELECT kind, coalesce(extract(epoch FROM now() - min(greatest(authorised_at, steered_at))), 0)::float AS value
           FROM unnest($1::text[]) AS kind
           FULL JOIN (${OPEN} AND (status = 'unknown' OR failing)) AS open USING (kind) GROUP BY kind`,
          [routes.kinds],
        ),
    );
  }
}
