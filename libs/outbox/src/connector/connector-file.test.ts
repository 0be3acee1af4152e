import { expect, test } from 'vitest';
import { readConnectorFile } from './connector-file.js';
import { Names } from './names.js';

const configOf = (database, file = 'infra/connect/outbox-connector.json') =>
  readConnectorFile(file, new Names(database)) as any;

test.for(['orders', 'orders_prod', 'o'.repeat(56)])('%s keeps its slot and connector', (name) => {
  expect(configOf(name)).toMatchObject({ 'slot.name': `${name}_outbox`, name: `${name}-outbox` });
});

test('each other database gets a legal slot of its own', () => {
  const names = [
    'orders_prod',
    'orders-prod',
    'Orders-Prod',
    'orders.prod',
    'o'.repeat(58),
    'o'.repeat(59),
  ];
  const configs = names.map((name) => configOf(name));
  for (const config of configs) {
    expect(config['slot.name']).toMatch(/^[a-z\d_]{1,63}$/);
    expect(config['database.initial.statements']).toContain(`'${config['slot.name']}'`);
  }
  expect(new Set(configs.map((config) => config['slot.name'])).size).toBe(names.length);
});

test('a database that Debezium cannot name, or a file that cannot be read, is refused', () => {
  expect(() => configOf('my orders')).toThrow('DATABASE_URL: Debezium cannot read');
  expect(() => configOf('orders', 'missing.json')).toThrow('CONNECTOR_FILE: ENOENT');
  expect(() => configOf('orders', 'LICENSE')).toThrow('CONNECTOR_FILE: Unexpected token');
});
