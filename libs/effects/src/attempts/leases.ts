import { Database } from '@app/database';
import { Injectable } from '@nestjs/common';
import { randomUUID } from 'node:crypto';
import { EFFECT_COLUMNS, KIND, type Effect } from '../effect.entity.js';
import { EffectSettings } from '../effects.settings.js';
import type { Lease } from './calls.js';

/** Hands each effect that is due to one worker at a time. */
@Injectable()
export class Leases {
  private readonly leaseMs: number;

  constructor(
    private readonly database: Database,
    config: EffectSettings,
  ) {
    this.leaseMs = 2 * config.PROVIDER_TIMEOUT_MS;
  }

  /** In a transaction, so that nothing is leased from a database that has yet to be recovered. */
  take(kinds: string[], count: number, failing: boolean): Promise<Effect[]> {
    return this.database.begin((tx) =>
      tx.query<Effect>(
        `UPDATE external_effects
         SET due_at = now() + $4 * interval '1 ms', version = version + 1, fencing_token = $5
         WHERE ctid = ANY (ARRAY(
           SELECT due.ctid FROM unnest($1::text[]) AS kind, LATERAL (
             SELECT ctid, due_at FROM external_effects
             WHERE ${KIND} = kind AND failing = $3 AND due_at <= now()
             ORDER BY due_at LIMIT $2 FOR UPDATE SKIP LOCKED) AS due
           ORDER BY due.due_at LIMIT $2))
         RETURNING ${EFFECT_COLUMNS}`,
        [kinds, count, failing, this.leaseMs, randomUUID()],
      ),
    );
  }

  /** A lease is renewed once a quarter of it has passed. The rest outlasts a call and its recording. */
  hold({ id, version, fencingToken }: Effect): Lease {
    let renewedAt = Date.now();
    const save: Lease['save'] = async ({ state, sent }) => {
      renewedAt = Date.now();
      const renewed = await this.database.begin((tx) =>
        tx.query(
          `UPDATE external_effects
           SET due_at = now() + $4 * interval '1 ms', state = coalesce($5, state), sent = coalesce($6, sent)
           WHERE id = $1 AND version = $2 AND fencing_token = $3 RETURNING 1`,
          [id, version, fencingToken, this.leaseMs, JSON.stringify(state), sent],
        ),
      );
      if (renewed.length === 0) throw new Error('The lease was lost');
    };
    const keep = async (): Promise<void> => {
      if (Date.now() >= renewedAt + this.leaseMs / 4) await save({});
    };
    return { keep, save };
  }
}
