import { createKafka, KafkaSettings } from '@app/kafka';
import { Logger } from '@nestjs/common';
import { readFileSync, rmSync } from 'node:fs';
import { beforeAll, expect, test, vi } from 'vitest';
import { apisOf, postgresUrl, runSql } from '../tools/stack/clients.js';
import { startTemporary } from '../tools/stack/temporary.js';
import { addScramUser, makeCertificate, secure } from './support/tls.js';

// A stack of its own, set up as docs/production.md says. Neither service manages its connector:
// orders may ask Connect how it is, and billing does not even know where Connect runs.
let stack, apis, certificate;

beforeAll(async () => {
  Logger.overrideLogger(false);
  const files = await makeCertificate();
  let services;
  const temporary = await startTemporary({
    only: ['kafka', 'databases', 'provider'],
    adjust(given) {
      secure((services = given), files);
      delete services.orders.environment.CONNECTOR_FILE;
      delete services.billing.environment.CONNECT_URL;
    },
  });
  const dispose = () => temporary.dispose().then(() => rmSync(files.folder, { recursive: true }));
  [stack, certificate] = [temporary.stack, files.certificate];
  apis = apisOf(stack);
  try {
    await addScramUser(stack, services);
    await Promise.all(['connect', 'orders', 'billing'].map((name) => stack.start(name)));
  } catch (error) {
    await dispose();
    throw error;
  }
  return dispose;
});

const connectors = (path = '', options?) =>
  fetch(`${stack.url('connect')}/connectors${path}`, options);
const until = (check) => vi.waitFor(check, { timeout: 90_000, interval: 200 });

async function register(database) {
  const template = readFileSync('infra/connect/outbox-connector.json', 'utf8');
  const { ok } = await connectors(`/${database}-outbox/config`, {
    method: 'PUT',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({
      ...JSON.parse(template.replaceAll('{database}', database)),
      'database.sslmode': 'verify-full',
      'database.sslrootcert': certificate,
    }),
  });
  expect(ok).toBe(true);
}

test('an order is paid once over TLS and SCRAM, through connectors that someone else registers', async () => {
  const { orders, billing, provider } = apis;
  const items = [{ sku: 'book', quantity: 2, unitPrice: 1250 }];
  const body = { customerId: 'cus_1', currency: 'EUR', paymentMethod: 'pm_ok', items };
  const { id } = await orders.post('/orders', body, 'first');

  expect(await (await connectors()).json()).toEqual([]);
  for (const service of [orders, billing])
    expect((await service.send('GET', '/health/pipeline')).body.error).toHaveProperty('connector');

  for (const database of ['orders', 'billing']) await until(() => register(database));

  await until(async () => expect((await orders.get(`/orders/${id}`)).status).toBe('paid'));
  expect((await provider.get(`/control/ledger?reference=${id}`)).charges).toHaveLength(1);
  for (const service of [orders, billing]) await until(() => service.get('/health/pipeline'));
});

test.for([
  ['a wrong password', { KAFKA_SASL_PASSWORD: 'wrong' }, /authentication failed/i],
  ['a certificate that it cannot verify', { KAFKA_CA_FILE: '', KAFKA_TLS: 'true' }, /self.signed/],
] as const)('a service does not reach Kafka with %s', async ([, changes, cause]) => {
  const admin = createKafka(
    new KafkaSettings({ ...stack.environment('orders'), ...changes }),
  ).admin();
  await expect(admin.connect().finally(() => admin.disconnect())).rejects.toThrow(cause);
});

test.for([
  ['disable', /no encryption/],
  ['verify-full', /self.signed/],
] as const)(
  'Postgres is not reached with sslmode=%s and no root certificate',
  async ([mode, cause]) => {
    await expect(runSql(`${postgresUrl(stack)}?sslmode=${mode}`, 'SELECT')).rejects.toThrow(cause);
  },
);
