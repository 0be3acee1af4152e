import { expect, test } from 'vitest';
import { welcome } from './text.js';

const apps = [{ name: 'orders', url: 'http://127.0.0.1:3001' }];

test("the welcome shows the demo's token, and never a secret one", () => {
  expect(welcome('', apps, { API_TOKEN: 'demo-api-token' })).toContain('Bearer demo-api-token');
  expect(welcome('', apps, { API_TOKEN: 'secret' })).not.toContain('secret');
});

test.for([
  ['mock', 'pm_ok'],
  ['stripe', 'pm_card_visa'],
])('with PROVIDER=%s, its order is paid with %s', ([PROVIDER, method]) => {
  expect(welcome('', apps, { PROVIDER })).toContain(`"paymentMethod":"${method}"`);
});
