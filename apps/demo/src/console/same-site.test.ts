import { expect, test } from 'vitest';
import { objection } from './same-site.js';

const host = 'localhost:3000';
const link = { 'sec-fetch-site': 'cross-site', 'sec-fetch-dest': 'document' };

test.for([
  ['curl', 'POST', { host }],
  ['a name in capitals', 'POST', { host: 'LocalHost:3000' }],
  ['IPv6', 'POST', { host: '[::1]:3000' }],
  ['the page', 'POST', { host, origin: `http://${host}`, 'sec-fetch-site': 'same-origin' }],
  ['a link from elsewhere', 'GET', { host, ...link }],
  ['a listed name, behind TLS', 'POST', { host: 'stage.test', origin: 'https://stage.test' }],
])('the demo answers %s', ([, method, headers]) => {
  expect(objection(method, headers, 'other.test, Stage.test')).toBeUndefined();
});

test.for([
  ['a foreign host', 'GET', { host: 'localhost.example.test' }, 'Host'],
  ['no host', 'GET', {}, 'Host'],
  ['a foreign origin', 'POST', { host, origin: 'http://example.test' }, 'Origin'],
  ['another port', 'POST', { host, origin: 'http://localhost:8080' }, 'Origin'],
  ['a sandboxed page', 'POST', { host, origin: 'null' }, 'Origin'],
  ["another site's form", 'POST', { host, ...link }, 'Sec-Fetch-Site'],
  ["another site's image", 'GET', { host, 'sec-fetch-site': 'same-site' }, 'Sec-Fetch-Site'],
])('the demo refuses %s', ([, method, headers, field]) => {
  expect(objection(method, headers, '')).toMatch(field);
});
