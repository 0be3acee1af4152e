import { Database, DatabaseModule } from '@app/database';
import {
  EffectObserver,
  EffectsModule,
  effectsSchema,
  EffectsService,
  Provider,
  ProviderUnavailable,
} from '@app/effects';
import { inboxSchema } from '@app/inbox';
import { outboxSchema } from '@app/outbox';
import { HealthModule } from '@app/service';
import { expect, onTestFinished, vi } from 'vitest';
import { emptyDatabase } from './database.js';
import { libraries, plainApp } from './plain-app.js';

export const succeed = async ({ key, reference }) => ({
  kind: 'succeeded',
  receipt: { id: key, createdAt: new Date().toISOString(), matches: true, reference },
});

export const until = (read, expected) => expect.poll(read, { timeout: 30_000 }).toEqual(expected);

/** For a test of handlers: effects are recorded, and stay `pending`. */
export class NoProvider extends Provider {
  contract = () => Promise.reject(new ProviderUnavailable('There is none', 3_600_000));
  send = this.contract;
}

/** An adapter that keeps keys and finds nothing, but for the members that are given. */
function providerWith(members) {
  return class Fake extends Provider {
    constructor() {
      super();
      Object.assign(this, members);
    }
    contract = async () => ({ keyRetentionMs: 3_600_000, lookupLagMs: 0 });
    send = succeed as any;
    search = async () => [];
    close = async () => ({ kind: 'spent', detail: '' });
  };
}

/** Runs the effects module on a database of its own, for the length of a test. */
export async function startEffects(providers: object[], observer?: object, url?: string) {
  vi.stubEnv('DATABASE_URL', url ?? (await emptyDatabase()));
  onTestFinished(() => void vi.unstubAllEnvs());
  const useValue = { kinds: ['email'], onEffectChange() {}, ...observer };
  const { app, api } = await plainApp({
    imports: [
      DatabaseModule.register([outboxSchema, inboxSchema, effectsSchema]),
      HealthModule,
      ...libraries(),
      ...providers.map((members) => EffectsModule.register(providerWith(members))),
    ],
    providers: observer ? [{ provide: EffectObserver, useValue }] : [],
  });
  const [database, effects] = [app.get(Database), app.get(EffectsService)];
  return {
    api,
    database,
    effects,
    start: (kind, ...ids) =>
      database.transaction(async (tx) => {
        for (const id of ids) effects.start(tx, { id, time: new Date() }, { kind });
      }),
    count: async (where) =>
      (await database.query(`SELECT FROM external_effects WHERE ${where}`)).length,
  };
}
