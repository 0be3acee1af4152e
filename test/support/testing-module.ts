import { Api } from '@app/audit';
import type { INestApplication, ModuleMetadata } from '@nestjs/common';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { Test } from '@nestjs/testing';
import { onTestFinished, vi } from 'vitest';
import { freePort } from '../../tools/stack/state.js';
import { emptyDatabase } from './database.js';

export const PLATFORMS = ['Express', 'Fastify'] as const;
export const TOKENS = { main: 'test-api-token', ops: 'test-ops-token' };

/** A service's variables: a new database, and closed loopback ports for Kafka and the provider. */
export async function variablesWithoutKafka() {
  const closed = `127.0.0.1:${await freePort()}`;
  return {
    DATABASE_URL: await emptyDatabase(),
    API_TOKEN: TOKENS.main,
    OPS_TOKEN: TOKENS.ops,
    KAFKA_BROKERS: closed,
    KAFKA_GROUP_ID: 'test',
    CONNECT_URL: '',
    PROVIDER_URL: `http://${closed}`,
    PROVIDER_TOKEN: 'test-provider-token',
  };
}

/** Starts a service through Nest's testing module, for the length of a test. Returns a client. */
export async function startTestingModule(
  metadata: ModuleMetadata,
  platform: (typeof PLATFORMS)[number],
  configure?: (app: INestApplication) => unknown,
) {
  for (const [name, value] of Object.entries(await variablesWithoutKafka())) {
    vi.stubEnv(name, value);
  }
  const module = await Test.createTestingModule(metadata).compile();
  const options = { logger: false as const, forceCloseConnections: true };
  const app =
    platform === 'Express'
      ? module.createNestApplication(options)
      : module.createNestApplication(new FastifyAdapter(), options);
  onTestFinished(() => app.close());
  configure?.(app);
  await app.listen(0, '127.0.0.1');
  return new Api(await app.getUrl(), TOKENS) as any;
}
