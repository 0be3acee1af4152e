import { createKafka, KafkaSettings, UncommittedAdmin } from '@app/kafka';
import { Logger } from '@nestjs/common';
import { execa } from 'execa';
import kafkajs from 'kafkajs';
import { copyFileSync, readFileSync, rmSync } from 'node:fs';
import { beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { TopicLog } from '../libs/kafka/src/recovery/topic-log.js';
import { apisOf, postgresUrl, runSql } from '../tools/stack/clients.js';
import { answers } from '../tools/stack/programs/program.js';
import { freePort } from '../tools/stack/state.js';
import { startTemporary } from '../tools/stack/temporary.js';
import { startIdentityProvider } from './support/identity-provider.js';
import {
  acl,
  addScramUser,
  asAdministrator,
  documentedAcls,
  SCRAM,
  secureKafka,
} from './support/secure-kafka.js';
import { makeCertificates, securePostgres } from './support/tls.js';

// A stack of its own, set up as docs/production.md and docs/kafka.md say. Neither service manages
// its connector: orders may ask Connect how it is, and billing does not even know where it runs.
let stack, apis, files, identity;

beforeAll(async () => {
  Logger.overrideLogger(false);
  [files, identity] = await Promise.all([makeCertificates(), startIdentityProvider()]);
  let services;
  const temporary = await startTemporary({
    only: ['kafka', 'databases', 'provider'],
    adjust(given) {
      securePostgres((services = given), files);
      secureKafka(services, files, identity.url);
      delete services.orders.environment.CONNECTOR_FILE;
      delete services.billing.environment.CONNECT_URL;
    },
  });
  const dispose = () => temporary.dispose().then(() => rmSync(files.folder, { recursive: true }));
  stack = temporary.stack;
  apis = apisOf(stack);
  try {
    await asAdministrator(stack, (admin) => admin.createAcls({ acl: documentedAcls() }));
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
      'database.sslrootcert': files.certificate,
    }),
  });
  expect(ok).toBe(true);
}

function place(key) {
  const items = [{ sku: 'book', quantity: 2, unitPrice: 1250 }];
  const body = { customerId: 'cus_1', currency: 'EUR', paymentMethod: 'pm_ok', items };
  return apis.orders.post('/orders', body, key);
}

async function expectPaidOnce({ id }) {
  await until(async () => expect((await apis.orders.get(`/orders/${id}`)).status).toBe('paid'));
  expect((await apis.provider.get(`/control/ledger?reference=${id}`)).charges).toHaveLength(1);
}

/** Runs compose's last container, for the apps of this stack. */
async function startWelcome() {
  const port = await freePort();
  const env = { ...stack.environment('welcome'), APP_DEMO: '', PORT: String(port) };
  const child = execa(process.execPath, [stack.script('welcome')], { env, reject: false });
  onTestFinished(() => void child.kill());
  let output = '';
  child.stdout.on('data', (chunk) => (output += chunk));
  return { output: () => output, isHealthy: () => answers(port, '/health/ready') };
}

test('an order is paid once through connectors that someone else registers, and the welcome comes then', async () => {
  const { orders, billing } = apis;
  const welcome = await startWelcome();
  const order = await place('early');

  expect(await (await connectors()).json()).toEqual([]);
  for (const service of [orders, billing])
    expect((await service.send('GET', '/health/pipeline')).body.error).toHaveProperty('connector');

  await until(() => register('orders'));
  await until(async () => expect((await billing.get('/payments')).items).toHaveLength(1));
  expect([welcome.output().includes('Ready'), await welcome.isHealthy()]).toEqual([false, false]);
  await until(() => register('billing'));

  await expectPaidOnce(order);
  await until(async () => expect(await welcome.isHealthy()).toBe(true));
  const [command] = await vi.waitUntil(() => /curl .* -d .*/.exec(welcome.output()));
  await expectPaidOnce(JSON.parse((await execa('sh', ['-c', command])).stdout));
});

test("with the documented ACLs, the reports know every setting, and the outbox's checkpoint moves", async () => {
  for (const name of ['orders', 'billing']) {
    await until(async () => {
      const reports = await Promise.all(
        ['kafka', 'retention'].map((each) => apis[name].get(`/ops/${each}`)),
      );
      const unanswered = reports
        .flatMap(({ checks }) => checks)
        .filter(({ status, expected }) => status === 'unknown' || expected === 'an answer')
        .filter(({ actual }) => actual !== 'CONNECT_URL is not set');
      expect(unanswered).toEqual([]);
    });
    const url = `${postgresUrl(stack, name)}?sslmode=verify-full&sslrootcert=${files.certificate}`;
    const moved = 'SELECT FROM outbox_checkpoint WHERE position > 0';
    await until(async () => expect(await runSql(url, moved)).toHaveLength(1));
  }
});

const settingsOf = (name, changes = {}) =>
  new KafkaSettings({ ...stack.environment(name), ...changes });

async function topicsSeenBy(kafka) {
  const admin = kafka.admin();
  return admin
    .connect()
    .then(() => admin.listTopics())
    .finally(() => admin.disconnect());
}

const NO_TOKEN_URL = {
  KAFKA_OAUTH_TOKEN_URL: '',
  KAFKA_SASL_USERNAME: '',
  KAFKA_SASL_PASSWORD: '',
};

test.for([
  ['a password', () => SCRAM, 'connect.offsets'],
  [
    'a token from a function',
    () => ({ oauthBearerProvider: async () => ({ value: identity.tokenFor('billing') }) }),
    'orders.events',
  ],
] as const)('a service logs in with %s', async ([, login, topic]) => {
  const kafka = createKafka(settingsOf('orders', { ...NO_TOKEN_URL, ...login() }));
  expect(await topicsSeenBy(kafka)).toContain(topic);
});

test.for([
  [
    'a wrong password',
    'orders',
    { ...NO_TOKEN_URL, ...SCRAM, KAFKA_SASL_PASSWORD: 'wrong' },
    /authentication failed/i,
  ],
  [
    'a wrong OAuth secret',
    'orders',
    { KAFKA_SASL_PASSWORD: 'wrong' },
    /KAFKA_OAUTH_TOKEN_URL.*401.*invalid_client/,
  ],
  [
    'a token for another audience',
    'orders',
    { KAFKA_OAUTH_SCOPE: 'other' },
    /authentication failed.*invalid_token/,
  ],
  [
    'no certificate of its own',
    'billing',
    { KAFKA_CERT_FILE: '', KAFKA_KEY_FILE: '' },
    /certificate/,
  ],
  [
    'a certificate that it cannot verify',
    'orders',
    { KAFKA_CA_FILE: '', KAFKA_TLS: 'true' },
    /self.signed/,
  ],
] as const)(
  'a service does not reach Kafka with %s, and says why',
  async ([, name, changes, cause]) => {
    await expect(topicsSeenBy(createKafka(settingsOf(name, changes)))).rejects.toThrow(cause);
  },
);

test('a new connection uses a certificate that has been replaced on disk', async () => {
  const changes = {
    KAFKA_CERT_FILE: `${files.folder}/new.pem`,
    KAFKA_KEY_FILE: `${files.folder}/new.key`,
  };
  copyFileSync(files.certificate, changes.KAFKA_CERT_FILE); // Its name has no ACLs.
  copyFileSync(`${files.folder}/key.pem`, changes.KAFKA_KEY_FILE);
  const kafka = createKafka(settingsOf('billing', changes));
  expect(await topicsSeenBy(kafka)).toEqual([]);
  for (const [name, file] of Object.entries(changes)) copyFileSync(files.client[name], file);
  expect(await topicsSeenBy(kafka)).toContain('orders.events');
});

test('a recovery takes a missing topic for empty, but never one that an ACL hides', async () => {
  const admin = new UncommittedAdmin(settingsOf('billing'));
  const log = new TopicLog(admin);
  onTestFinished(() => [admin, log].forEach((each) => each.onApplicationShutdown()));
  await expect(log.extents(['connect.offsets'])).rejects.toThrow(
    'Describe on connect.offsets is refused',
  );
  const allowed = [acl('billing', 'Topic', 'missing.events', 'Read')];
  await asAdministrator(stack, (root) => root.createAcls({ acl: allowed }));
  await until(async () => expect(await log.extents(['missing.events'])).toEqual([]));
});

test('without DescribeConfigs, the checks are unknown and say why, and orders are still paid', async () => {
  const filters = documentedAcls().filter(
    ({ principal, operation }) =>
      principal === 'User:billing' && operation === kafkajs.AclOperationTypes.DESCRIBE_CONFIGS,
  );
  await asAdministrator(stack, (admin) => admin.deleteAcls({ filters }));
  await stack.stop('billing');
  await stack.start('billing');
  await until(() =>
    expect(stack.process('billing').output()).toMatch(
      /unknown whether INBOX_RETENTION_DAYS.*AUTHORIZATION_FAILED/,
    ),
  );

  const [retention, kafka] = [
    await apis.billing.get('/ops/retention'),
    await apis.billing.get('/ops/kafka'),
  ];
  const unknown = [...retention.checks, ...kafka.checks].filter(
    ({ status }) => status === 'unknown',
  );
  const topic = 'DescribeConfigs on orders.events is refused: TOPIC_AUTHORIZATION_FAILED';
  expect(Object.fromEntries(unknown.map(({ name, actual }) => [name, actual]))).toEqual({
    'history of orders.events': topic,
    'group offsets in orders.events': topic,
    'minimum in-sync replicas of orders.events': topic,
    'unclean leader election of orders.events': topic,
    'compaction of orders.events': topic,
    'replication factor of the transaction log': expect.stringContaining('__transaction_state'),
    'minimum in-sync replicas of the transaction log': expect.stringContaining('is refused'),
    'maximum transaction timeout': expect.stringContaining('CLUSTER_AUTHORIZATION_FAILED'),
  });
  expect(retention.ok).toBe(false);
  await expectPaidOnce(await place('without-describe-configs'));
});

test('orders goes on consuming after its first token has expired', async () => {
  await until(() => expect(Date.now()).toBeGreaterThan(identity.expiries[0] + 2000));
  await expectPaidOnce(await place('later'));
  expect(stack.process('orders').output()).not.toMatch(/SASL|Closed connection|crashed/);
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
