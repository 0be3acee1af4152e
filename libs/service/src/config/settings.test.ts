import { expect, test } from 'vitest';
import { httpUrl, httpUrlWithLogin, ServiceSettings, settings } from './settings.js';

class Urls extends settings({ API_URL: httpUrl }) {}

test.for([
  ['http://orders:3000', 'http://orders:3000'],
  [' https://example.com/team/orders/\r', 'https://example.com/team/orders'],
  ['HTTP://[::1]:3000/', 'HTTP://[::1]:3000'],
  ['http://order_service/a%20b', 'http://order_service/a%20b'],
])('the URL %j is used whole', ([given, used]) => {
  expect(new Urls({ API_URL: given }).API_URL).toBe(used);
});

test.for([
  ['orders:3000', 'Must start with http:// or https://'],
  ['http:orders', 'Must start with'],
  ['"http://orders"', 'Must start with'],
  ['http://', 'Must be a URL'],
  ['http:///orders', 'Must have a host'],
  ['http://a:8083,http://b:8083', 'Must be a URL with one host'],
  ['http://a,b', 'Must be a URL with one host'],
  ['http://orders:70000', 'Must be a URL'],
  ['http://orders # The API', 'Must have any space'],
  ['http://orders/#top', 'Must have any space'],
  ['http://shop:12/34@orders', 'Must have any space'],
  ['http://shop:12?34@orders', 'Must have any space'],
  ['http://orders/100%', 'Must have any space'],
  ['http://orders?key=1', 'Must have no query'],
  ['http://shop:secret@orders', 'Must have no user or password'],
])('the URL %j is refused by the name of its variable', ([given, why]) => {
  expect(() => new Urls({ API_URL: given })).toThrow(`API_URL: ${why}`);
});

test('a login is kept for a client that sends it', () => {
  expect(httpUrlWithLogin.parse('http://shop:p%40ss@connect/')).toBe('http://shop:p%40ss@connect');
});

test.for(['http://0.0.0.0', '0.0.0.0:3000'])('the host %j is refused by name', (HOST) => {
  expect(() => new ServiceSettings({ HOST })).toThrow('HOST: Expected a name or an IP address');
});

test('a blank variable is one that is not set, and an IPv6 host may have its brackets', () => {
  expect(new ServiceSettings({ PORT: ' ', HOST: '[::]' })).toMatchObject({
    PORT: 3000,
    HOST: '::',
  });
});
