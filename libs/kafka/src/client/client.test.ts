import { Logger } from '@nestjs/common';
import { once } from 'node:events';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { networkInterfaces } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { makeCertificates } from '../../../../test/support/tls.js';
import { createKafka } from './client.js';
import { KafkaSettings } from './settings.js';
import { readTls } from './tls.js';

// Each way of logging in meets a real broker in test/deployment.test.ts.

const settingsWith = (changes) =>
  new KafkaSettings({ KAFKA_BROKERS: '127.0.0.1:9092', KAFKA_GROUP_ID: 'test', ...changes });

test.for([
  ['a:1,b:2', ['a:1', 'b:2']],
  [' a:1 , b:2 ,', ['a:1', 'b:2']],
  ['a:1 b:2\r\n', ['a:1', 'b:2']],
  ['[::1]:9092,10.0.0.1:65535', ['[::1]:9092', '10.0.0.1:65535']],
  ['my_kafka-1.example.com.:9093', ['my_kafka-1.example.com.:9093']],
])('KAFKA_BROKERS=%j is %j', ([KAFKA_BROKERS, brokers]) => {
  expect(settingsWith({ KAFKA_BROKERS }).KAFKA_BROKERS).toEqual(brokers);
});

test.for([
  ['PLAINTEXT://host:9092', 'with no scheme'],
  ['a:1,SASL_SSL://b:2', 'with no scheme'],
  ['host', 'host:port'],
  ['a,b:9092', 'host:port'],
  ['host:', 'host:port'],
  [':9092', 'host:port'],
  ['host: 9092', 'host:port'],
  ['host:0', 'host:port'],
  ['host:65536', 'host:port'],
  ['host:9092/path', 'host:port'],
  ['a:1;b:2', 'host:port'],
  ['user:secret@host:9092', 'host:port'],
  ['"host:9092"', 'host:port'],
  ['::1:9092', 'IPv6'],
  ['[host]:9092', 'IPv6'],
  [' , ', 'no broker'],
])('KAFKA_BROKERS=%j is refused by its name', ([KAFKA_BROKERS, cause]) => {
  expect(() => settingsWith({ KAFKA_BROKERS })).toThrow(new RegExp(`^KAFKA_BROKERS.*${cause}`));
});

const hasIPv6 = Object.values(networkInterfaces()).some((all) =>
  all?.some(({ address }) => address === '::1'),
);

test.runIf(hasIPv6)('a broker is reached at its IPv6 address', async () => {
  Logger.overrideLogger(false);
  let request = '';
  const server = createServer((socket) =>
    socket.once('data', (bytes) => ((request = bytes.toString()), socket.end())),
  );
  onTestFinished(() => void server.close());
  await once(server.listen(0, '::1'), 'listening');
  const KAFKA_BROKERS = `[::1]:${(server.address() as any).port}`;
  const kafka = createKafka(settingsWith({ KAFKA_BROKERS, KAFKA_GROUP_ID: 'over-ipv6' }));
  await expect(kafka.admin({ retry: { retries: 0 } }).connect()).rejects.toThrow('Closed');
  expect(request).toContain('over-ipv6');
});

const { folder, certificate, client } = await makeCertificates();
afterAll(() => rmSync(folder, { recursive: true }));

const TOKEN_URL = 'http://127.0.0.1:1/token';
const LOGIN = { KAFKA_SASL_USERNAME: 'a', KAFKA_SASL_PASSWORD: 'b' };

test.for([
  [{ KAFKA_CA_FILE: join(folder, 'missing.pem') }, 'KAFKA_CA_FILE: ENOENT'],
  [{ KAFKA_CA_FILE: 'package.json' }, 'KAFKA_CA_FILE: Expected a PEM file'],
  [{ KAFKA_CA_FILE: client.KAFKA_KEY_FILE }, 'KAFKA_CA_FILE: '],
  [{ KAFKA_CERT_FILE: certificate }, 'Set both KAFKA_CERT_FILE and KAFKA_KEY_FILE'],
  [{ ...client, KAFKA_KEY_PASSWORD: '' }, 'KAFKA_KEY_PASSWORD does not open it'],
  [{ ...client, KAFKA_CERT_FILE: certificate }, 'KAFKA_KEY_FILE: Is not the key of'],
  [{ KAFKA_SASL_USERNAME: 'a' }, 'Set both KAFKA_SASL_USERNAME and KAFKA_SASL_PASSWORD'],
  [{ ...LOGIN, KAFKA_SASL_MECHANISM: 'OAUTHBEARER' }, 'KAFKA_SASL_MECHANISM: '],
  [{ ...LOGIN, KAFKA_SASL_MECHANISM: 'plain', KAFKA_OAUTH_TOKEN_URL: TOKEN_URL }, 'no other'],
  [{ KAFKA_OAUTH_TOKEN_URL: TOKEN_URL }, "KAFKA_OAUTH_TOKEN_URL: Needs the client's ID"],
  [{ ...LOGIN, KAFKA_OAUTH_TOKEN_URL: '127.0.0.1/token' }, 'KAFKA_OAUTH_TOKEN_URL: Must start'],
  [{ ...LOGIN, KAFKA_OAUTH_TOKEN_URL: 'http://a:b@127.0.0.1' }, 'KAFKA_OAUTH_TOKEN_URL: Must'],
] as const)('a login that cannot work is refused at once, case %#', ([changes, cause]) => {
  expect(() => createKafka(settingsWith(changes))).toThrow(cause);
});

test('a certificate that was saved on Windows is read', () => {
  const KAFKA_CA_FILE = join(folder, 'windows.pem');
  const text = readFileSync(certificate, 'utf8');
  writeFileSync(KAFKA_CA_FILE, `\uFEFF${text.replaceAll('\n', '\r\n')}`);
  expect(readTls(settingsWith({ KAFKA_CA_FILE }))).toHaveProperty('ca');
});
