import { Api, type Apis } from '@app/audit';
import { createKafka, KafkaSettings } from '@app/kafka';
import { Logger } from '@nestjs/common';
import type { Kafka } from 'kafkajs';
import pg from 'pg';
import { LOOPBACK } from './localise.js';
import type { Stack } from './stack.js';

/** A REST client for one service of a stack, with its tokens. */
export function apiOf(stack: Stack, name: string, timeoutMs?: number): Api {
  const { API_TOKEN, OPS_TOKEN, PROVIDER_TOKEN } = stack.environment(name);
  return new Api(stack.url(name), { main: API_TOKEN ?? PROVIDER_TOKEN, ops: OPS_TOKEN }, timeoutMs);
}

export function apisOf(stack: Stack, timeoutMs?: number): Apis {
  const api = (name: string): Api => apiOf(stack, name, timeoutMs);
  return { orders: api('orders'), billing: api('billing'), provider: api('provider') };
}

export function kafkaOf(stack: Stack): Kafka {
  Logger.overrideLogger(['error']);
  return createKafka(new KafkaSettings(stack.environment('orders')));
}

/** Connects as the superuser, to the server that has the database. */
export function postgresUrl(stack: Stack, database = 'postgres'): string {
  const server = stack.names.find((name) => name === `${database}-postgres`) ?? 'postgres';
  const password = stack.environment(server).POSTGRES_PASSWORD;
  return `postgres://postgres:${password}@${LOOPBACK}:${stack.port(server)}/${database}`;
}

/** Runs one statement as the superuser, on a connection of its own. */
export async function runSql<Row extends object>(
  url: string,
  sql: string,
  parameters?: unknown[],
): Promise<Row[]> {
  const client = new pg.Client(url).on('error', () => {});
  await client.connect();
  try {
    return (await client.query<Row>(sql, parameters)).rows;
  } finally {
    await client.end();
  }
}
