import pg from 'pg';
import { expect, test } from 'vitest';
import { DatabaseSettings } from './data-source.js';

test.for([
  ['postgres://ann:p%2Fss@db:6432/orders-prod', { password: 'p/ss', port: 6432 }],
  [' postgresql://ann:p@ss@[::1]/orders\r', { password: 'p@ss', host: '::1', database: 'orders' }],
  ['postgres://ann:x@/orders?host=/cloudsql/shop:eu:db', { host: '/cloudsql/shop:eu:db' }],
  ['postgres://db/orders?sslmode=verify-full&application_name=shop', { ssl: {} }],
] as const)('the driver reads %j as it is written', ([DATABASE_URL, meant]) => {
  const client = new pg.Client(new DatabaseSettings({ DATABASE_URL }).DATABASE_URL);
  expect(client).toMatchObject(meant);
});

test.for([
  ['jdbc:postgresql://db/orders', 'Must start with postgres://'],
  ['host=db dbname=orders', 'Must start with postgres://'],
  ['postgres://db1,db2/orders', 'Must be a URL with one host'],
  ['postgres://db1:5432,db2:5432/orders', 'Must be a URL with one host'],
  ['postgres://ann:12#34@db/orders', 'percent-encoded'],
  ['postgres://ann:12/34@db/orders', 'percent-encoded'],
  ['postgres://ann:100%@db/orders', 'percent-encoded'],
  ['postgres://db/orders?sslMode=require', 'Has "sslMode", which would be ignored'],
  ['postgres://db/orders?schema=shop', 'Has "schema", which would be ignored'],
  ['postgres://db/orders?sslmode=disabled', 'Its sslmode must be one of'],
  ['postgres://db/orders?sslmode=require?application_name=shop', 'Its sslmode must be one of'],
  ['postgres://db/orders?ssl=false', 'Its ssl must be one of'],
  ['postgres://db/orders?sslmode=verify-full&sslmode=disable', 'Has sslmode twice'],
])('%j is refused by the name of its variable', ([url, why]) => {
  for (const name of ['DATABASE_URL', 'DATABASE_DIRECT_URL']) {
    expect(
      () => new DatabaseSettings({ DATABASE_URL: 'postgres://db/orders', [name]: url }),
    ).toThrow(new RegExp(`^${name}: .*${why}`));
  }
});
