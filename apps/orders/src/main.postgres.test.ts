import { Api } from '@app/audit';
import { execa } from 'execa';
import { expect, onTestFinished, test, vi } from 'vitest';
import { TOKENS, variablesWithoutKafka } from '../../../test/support/testing-module.js';
import { build } from '../../../tools/stack/build.js';
import { freePort } from '../../../tools/stack/state.js';

// The bundler records other types for parameters than the tests' compiler does.
test('global validation pipes work beside the routes of the bundled service', async () => {
  await build();
  const PORT = String(await freePort());
  const env = { ...(await variablesWithoutKafka()), HOST: '127.0.0.1', PORT };
  const argv = ['--import=./test/support/global-pipes.mjs', 'dist/apps/orders/main.js'];
  const service = execa(process.execPath, argv, { env, all: true, reject: false });
  onTestFinished(async () => {
    service.kill('SIGKILL');
    await service;
  });
  let log = '';
  service.all.on('data', (chunk) => (log += chunk));
  await vi.waitFor(() => expect(log).toMatch(/pipes are in place[^]*Listening/), 30_000);

  const api = new Api(`http://127.0.0.1:${PORT}`, TOKENS) as any;
  const items = [{ sku: 'book', quantity: 2, unitPrice: 1250 }];
  const order = { customerId: 'cus_1', currency: 'EUR', paymentMethod: 'pm_ok', items };
  const { id } = await api.post('/orders', order, 'key');
  expect((await api.get('/orders?limit=1')).items).toMatchObject([{ id, total: 2500 }]);
  expect(await api.get('/ops/dead-letters?limit=1')).toMatchObject({ items: [] });
  expect((await api.send('POST', '/orders', { key: 'k', body: {} })).status).toBe(400);
});
