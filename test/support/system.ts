import { randomUUID } from 'node:crypto';
import { expect, inject, onTestFinished, vi } from 'vitest';
import { apiOf, apisOf, kafkaOf, postgresUrl, runSql } from '../../tools/stack/clients.js';
import { Stack } from '../../tools/stack/stack.js';

export const stack = new Stack(inject('stack'));
export const apis = apisOf(stack);
export const { orders, billing, provider } = apis as Record<keyof typeof apis, any>;
export const kafka = kafkaOf(stack);

export const unique = (prefix) => `${prefix}_${randomUUID().slice(0, 13)}`;

/** Reads again and again, until the reading equals what is expected. */
export const until = (read, expected, timeout = 60_000) =>
  vi.waitFor(async () => expect(await read()).toEqual(expected), { timeout, interval: 150 });

/** As the superuser. */
export const sql = (database, text, parameters?) =>
  runSql<any>(postgresUrl(stack, database), text, parameters);

export async function withAdmin(work) {
  const admin = kafka.admin();
  await admin.connect();
  try {
    return await work(admin);
  } finally {
    await admin.disconnect();
  }
}

/** A second process of a service, for the length of the test. */
export async function startReplica(name, environment = {}) {
  const replica = `${name}-2`;
  await stack.addReplica(name, replica);
  onTestFinished(() => stack.stop(replica));
  await stack.start(replica, environment);
  return apiOf(stack, replica) as any;
}

/** Changes the provider's behaviour for the length of the test. */
export async function control(settings) {
  onTestFinished(() => provider.expect('DELETE', '/control'));
  await provider.expect('PUT', '/control', { body: settings });
}

/** Calls Connect's REST API for a service's connector, and returns the status. */
export async function connector(method, route, service = 'orders') {
  const url = `${stack.url('connect')}/connectors/${service}-outbox/${route}`;
  return (await fetch(url, { method })).status;
}

export async function pipeline(service) {
  const { status, body } = await service.send('GET', '/health/pipeline');
  return { status, down: body.error };
}

export async function healthy(...services) {
  for (const service of services.length > 0 ? services : [orders, billing]) {
    await until(() => pipeline(service), { status: 200, down: {} });
  }
}

/** The sum of the samples whose name and labels start like this. */
export async function metric(service, prefix) {
  const lines = (await service.get('/metrics'))
    .split('\n')
    .filter((line) => line.startsWith(prefix));
  return lines.reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
}

/** Waits until a service has committed every record of its topic. */
export async function caughtUp(service) {
  await until(async () => {
    const { rewinding, partitions } = await service.get('/ops/consumer');
    return rewinding.length + partitions.reduce((sum, { lag }) => sum + lag, 0);
  }, 0);
}
