import { JwtService } from '@nestjs/jwt';
import { execa } from 'execa';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import {
  caughtUp,
  connector,
  healthy,
  metric,
  sql,
  stack,
  until,
  withAdmin,
} from '../../../test/support/system.js';
import { Api } from '../../../tools/audit/api.js';
import { postgresUrl } from '../../../tools/stack/clients.js';
import { dump } from '../../../tools/stack/dump.js';
import { freePort } from '../../../tools/stack/state.js';

const example = resolve('examples/existing-app');
const folder = mkdtempSync(join(tmpdir(), 'existing-app-'));
const [port, secret, opsToken] = [await freePort(), 'test-jwt-secret', 'test-ops-token'];
const url = `http://127.0.0.1:${port}`;
const signedInAs = (sub) => new Api(url, { main: new JwtService({ secret }).sign({ sub }) }) as any;
const [stranger, operator] = [new Api(url, {}), new Api(url, { ops: opsToken })];
let app;
let log = '';

beforeAll(async () => {
  const building = execa('nest', ['build'], { cwd: example, preferLocal: true });
  const { OUTBOX_DB_PASSWORD } = stack.environment('connect');
  await sql('postgres', `CREATE ROLE wallets LOGIN PASSWORD 'wallets'`);
  await sql(
    'postgres',
    `CREATE ROLE wallets_cdc LOGIN REPLICATION PASSWORD '${OUTBOX_DB_PASSWORD}'`,
  );
  await sql('postgres', 'CREATE DATABASE wallets OWNER wallets');
  await building;

  const { KAFKA_BROKERS, CONNECT_URL, CONNECTOR_FILE } = stack.environment('orders');
  const login = { username: 'wallets', password: 'wallets' };
  const variables = {
    PORT: port,
    HOST: '127.0.0.1',
    DATABASE_URL: Object.assign(new URL(postgresUrl(stack, 'wallets')), login).href,
    JWT_SECRET: secret,
    OPS_TOKEN: opsToken,
    KAFKA_BROKERS,
    CONNECT_URL,
    CONNECTOR_FILE,
  };
  const lines = Object.entries(variables).map(([name, value]) => `${name}=${value}`);
  writeFileSync(join(folder, '.env'), lines.join('\n'));
  const main = join(example, 'dist/examples/existing-app/src/main.js');
  app = execa(process.execPath, [main], { cwd: folder, extendEnv: false, env: {}, reject: false });
  for (const stream of [app.stdout, app.stderr]) stream.on('data', (chunk) => (log += chunk));
  const exited = app.then(() => Promise.reject(new Error('It has exited')));
  await Promise.race([healthy(stranger), exited]).catch((cause) => {
    throw new Error(`The app did not start:\n${log}`, { cause });
  });
});

afterEach(({ task }) => {
  if (task.result?.state === 'fail') console.log(log);
});

afterAll(async () => {
  app?.kill('SIGKILL');
  await app;
  await until(() => connector('DELETE', '', 'wallets'), 404);
  // The slot goes with the database, once the connector has let go of it.
  await until(() => sql('postgres', 'DROP DATABASE IF EXISTS wallets WITH (FORCE)'), []);
  await sql('postgres', 'DROP ROLE IF EXISTS wallets, wallets_cdc');
  await withAdmin(async (admin) => {
    const topics = (await admin.listTopics()).filter((topic) => topic.includes('wallets'));
    await admin.deleteTopics({ topics });
  });
  for (const path of [folder, join(example, 'dist')])
    rmSync(path, { recursive: true, force: true });
});

const balanceOf = async (user) => (await user.get('/wallet')).balance;

test('a POST is published through Debezium, and credited once however often it arrives', async () => {
  const ann = signedInAs('ann');
  const first = await ann.post('/wallet/top-ups', { amount: 500 }, 'first');
  expect(await ann.post('/wallet/top-ups', { amount: 500 }, 'first')).toEqual(first);
  await until(() => balanceOf(ann), 500);

  expect(await operator.post('/ops/outbox/republish', {})).toEqual({ republished: 1 });
  const replays = 'inbox_operations_total{scope="wallets.credit",outcome="replayed"';
  await until(async () => (await metric(stranger, replays)) > 0, true);
  expect(await balanceOf(ann)).toBe(500);
});

test('two users who choose the same key each get a top-up of their own', async () => {
  const users = [signedInAs('bob'), signedInAs('cy')];
  for (const user of users) await user.post('/wallet/top-ups', { amount: 7 }, 'same');
  await until(() => Promise.all(users.map(balanceOf)), [7, 7]);
});

test("the app's guard and validation hold, and its login does not open /ops", async () => {
  const dee = signedInAs('dee');
  const headers = { authorization: `Bearer ${new JwtService({ secret }).sign({ sub: 'dee' })}` };
  expect((await stranger.send('GET', '/wallet')).status).toBe(401);
  expect((await stranger.send('GET', '/ops/dead-letters', { headers })).status).toBe(401);
  const { body } = await dee.send('POST', '/wallet/top-ups', { body: { amount: 0 }, key: 'k' });
  expect(body).toMatchObject({ statusCode: 400, message: ['amount must not be less than 1'] });
});

test('a top-up that a restore has lost comes back, with its key and its credit', async () => {
  const eve = signedInAs('eve');
  const backup = await dump(stack, 'wallets');
  const first = await eve.post('/wallet/top-ups', { amount: 90 }, 'lost');
  await until(() => balanceOf(eve), 90);

  await backup.restore();

  await until(() => eve.post('/wallet/top-ups', { amount: 90 }, 'lost'), first);
  await until(() => balanceOf(eve), 90);
  await caughtUp(operator);
  expect(await sql('wallets', `SELECT * FROM top_up WHERE "userId" = 'eve'`)).toEqual([first]);
  expect(await balanceOf(eve)).toBe(90);
});
