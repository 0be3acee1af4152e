import { randomUUID } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import {
  balancesOf,
  expectPaidOnce,
  ledgerOf,
  orderBody,
  place,
  placeMany,
  statusOf,
} from './support/orders.js';
import { billing, orders, provider, sql, stack, unique, until } from './support/system.js';

const post = (body, key: string | undefined = randomUUID(), headers = {}) =>
  orders.send('POST', '/orders', { body, key, headers });
const ordersOf = async ({ customerId }) =>
  (await orders.get(`/orders?customerId=${customerId}`)).items;

describe('Idempotency-Key', () => {
  test('50 concurrent requests under one key make one order', async () => {
    const [body, key] = [orderBody(), randomUUID()];
    const replies = await Promise.all(Array.from({ length: 50 }, () => post(body, key)));
    const order = replies[0].body;
    for (const reply of replies) {
      expect(reply).toMatchObject({
        status: 201,
        body: order,
        headers: { location: `/orders/${order.id}` },
      });
    }
    expect(replies.filter(({ headers }) => headers['idempotent-replayed'] === 'true')).toHaveLength(
      49,
    );
    expect(await ordersOf(body)).toHaveLength(1);
    await expectPaidOnce(order);
    expect((await post(body, key)).body).toEqual(order);
  });

  test('another body under a used key gets 422, and stores nothing', async () => {
    const [body, key] = [orderBody(), randomUUID()];
    await post(body, key);
    const reply = await post({ ...body, currency: 'USD' }, key);
    expect(reply).toMatchObject({
      status: 422,
      body: { detail: expect.stringContaining('Idempotency-Key') },
    });
    expect(await ordersOf(body)).toHaveLength(1);
  });

  test('two orders with equal content and different keys are both charged', async () => {
    const both = await placeMany(2, { customerId: unique('cus') });
    await until(() => Promise.all(both.map(statusOf)), ['paid', 'paid']);
    for (const order of both) expect((await ledgerOf(order)).charges).toHaveLength(1);
    expect(await balancesOf(both[0])).toEqual([{ currency: 'EUR', invoiced: 5000, paid: 5000 }]);
  });

  test('a retry is a replay however it is quoted, ordered, cased or saved', async () => {
    const [body, key] = [orderBody(), randomUUID()];
    const first = await post(body, key);
    const reordered = Object.fromEntries(Object.entries({ ...body, currency: 'eur' }).reverse());
    const saved = `\uFEFF${JSON.stringify(reordered, null, '\t').replaceAll('\n', '\r\n')}\r\n`;
    const again = await post(saved, `"${key}"`, {
      'content-type': 'Application/JSON; charset=UTF-8',
    });
    expect(again).toMatchObject({
      status: 201,
      body: first.body,
      headers: { 'idempotent-replayed': 'true' },
    });
  });

  test('a duplicate whose winner takes too long gets 409 with Retry-After', async () => {
    const key = randomUUID();
    const winner = sql(
      'orders',
      `BEGIN; INSERT INTO applied_operations VALUES ('POST /orders', '${key}', ''); SELECT pg_sleep(3); ROLLBACK`,
    );
    await until(
      async () =>
        (await sql('orders', `SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep'`)).length,
      1,
    );
    const body = orderBody();
    expect(await post(body, key)).toMatchObject({ status: 409, headers: { 'retry-after': '1' } });
    await winner;
    expect((await post(body, key)).status).toBe(201);
  });
});

describe('bad input gets a 4xx that names the field, and nothing is stored', () => {
  const item = { sku: 'book', quantity: 1, unitPrice: 100 };
  test.for([
    ['currency', { currency: 'EURO' }],
    ['currency', { currency: 'ZZZ' }],
    ['currency', { currency: undefined }],
    ['paymentMethod', { paymentMethod: 7 }],
    ['paymentMethod', { paymentMethod: 'a\0b' }],
    ['paymentMethod', { paymentMethod: 'x'.repeat(129) }],
    ['items', { items: [] }],
    ['items', { items: 'book' }],
    ['items', { items: Array.from({ length: 101 }, () => item) }],
    ['items', { items: [{ ...item, unitPrice: 0 }] }],
    ['items', { items: [{ ...item, quantity: 1_000_000, unitPrice: 999_999_999_999 }] }],
    ['items.0.sku', { items: [{ ...item, sku: '\ud800' }] }],
    ['items.0.quantity', { items: [{ ...item, quantity: '1' }] }],
    ['items.0.unitPrice', { items: [{ ...item, unitPrice: 12.5 }] }],
    ['items.0.unitPrice', { items: [{ ...item, unitPrice: -1 }] }],
    ['items.0.unitPrice', { items: [{ ...item, unitPrice: 2 ** 63 }] }],
  ] as const)('%s, case %#', async ([field, changes]) => {
    const body = orderBody(changes);
    const reply = await post(body);
    expect(reply.status).toBe(400);
    expect(reply.headers['content-type']).toContain('application/problem+json');
    expect(reply.body.errors[0].field).toBe(field);
    expect(await ordersOf(body)).toEqual([]);
  });

  test.for([
    [400, 'Idempotency-Key', () => orders.send('POST', '/orders', { body: orderBody() })],
    [400, 'Idempotency-Key', () => post(orderBody(), 'k'.repeat(256))],
    [400, 'JSON', () => post('{"customerId":')],
    [
      400,
      'UTF-8',
      () => post(Buffer.from(JSON.stringify(orderBody({ customerId: 'é' })), 'latin1')),
    ],
    [400, 'expected object', () => post(undefined)],
    [413, '262144 bytes', () => post(orderBody({ note: 'x'.repeat(300_000) }))],
    [
      415,
      'Content-Type',
      () => post('a=b', 'k', { 'content-type': 'application/x-www-form-urlencoded' }),
    ],
    [400, 'limit', () => orders.send('GET', '/orders?limit=501')],
    [400, 'cursor', () => orders.send('GET', '/orders?cursor=x')],
    [400, 'customerID', () => orders.send('GET', '/orders?customerID=x')],
    [400, 'customerId', () => orders.send('GET', '/orders?customerId=%00')],
    [400, 'id: ', () => orders.send('GET', '/orders/7')],
    [400, 'id: ', () => billing.send('GET', '/customers/%00/balance')],
    [400, 'url', () => orders.send('GET', '/orders/%ff')],
    [404, 'No such order', () => orders.send('GET', `/orders/${randomUUID()}`)],
  ] as const)('%i about %s', async ([status, cause, send]) => {
    expect(await send()).toMatchObject({
      status,
      body: { status, detail: expect.stringContaining(cause) },
    });
  });

  test.for([
    [orders, '/orders', 'demo-ops-token', 'API_TOKEN'],
    [orders, '/ops/dead-letters', 'demo-api-token', 'OPS_TOKEN'],
    [orders, '/%6fps/dead-letters', 'demo-api-token', 'OPS_TOKEN'],
    [billing, '/payments', '', 'API_TOKEN'],
    [provider, '/control/ledger', 'demo-api-token', 'PROVIDER_TOKEN'],
  ])('a wrong token, case %#', async ([service, path, token, name]) => {
    const reply = await service.send('GET', path, {
      headers: { authorization: `Bearer ${token}` },
    });
    expect(reply).toMatchObject({ status: 401, body: { detail: expect.stringContaining(name) } });
  });
});

test('the largest order, in the most awkward text, is paid and comes back unchanged', async () => {
  const text = `'"\\; DROP TABLE orders; -- <b>/?#%\n${unique('é')}`.padEnd(128, '界');
  const items = Array.from({ length: 100 }, (_, index) => ({
    sku: text,
    quantity: 1,
    unitPrice: index ? 0 : 999_999_999_999,
  }));
  const order = await place({ customerId: text, paymentMethod: text, items });
  await expectPaidOnce(order);
  expect(await orders.get(`/orders/${order.id.toUpperCase()}`)).toEqual({
    ...order,
    items,
    status: 'paid',
  });
});

test("a cancellation with the empty form that `curl -d ''` sends is accepted", async () => {
  const { id } = await place();
  const headers = { 'content-type': 'application/x-www-form-urlencoded' };
  const reply = await orders.send('POST', `/orders/${id}/cancel`, {
    body: '',
    key: randomUUID(),
    headers,
  });
  expect(reply.status).toBe(202);
  await until(() => statusOf({ id }), 'cancelled');
});

test('a list pages through every order, newest first', async () => {
  const customerId = unique('cus');
  const ids = (await placeMany(5, { customerId }))
    .map(({ id }) => id)
    .sort((a, b) => b.localeCompare(a));
  const pages: string[][] = [];
  for await (const { items } of orders.pages(`/orders?customerId=${customerId}&limit=2`))
    pages.push(items.map(({ id }) => id));
  expect(pages).toEqual([ids.slice(0, 2), ids.slice(2, 4), ids.slice(4)]);
});

test("Swagger UI's example works as it stands", async () => {
  expect((await fetch(`${orders.url}/docs`)).status).toBe(200);
  const { paths } = (await (await fetch(`${orders.url}/openapi.json`)).json()) as any;
  const { parameters, requestBody } = paths['/orders'].post;
  const reply = await post(
    requestBody.content['application/json'].schema.example,
    parameters[0].schema.example,
  );
  expect(reply.status).toBe(201);
  await until(() => statusOf(reply.body), 'paid');
});

test('the OpenAPI document says which bodies can be left out', async () => {
  const { paths } = (await (await fetch(`${orders.url}/openapi.json`)).json()) as any;
  const isRequired = (path) => paths[path].post.requestBody.required;
  expect(['/orders', '/ops/outbox/republish'].map(isRequired)).toEqual([true, false]);
});

test('logs are JSON, and carry the operation ID through both services', async () => {
  const order = await place();
  const messages = (name) =>
    stack
      .process(name)
      .output()
      .split('\n')
      .filter((line) => line.includes(order.operationId))
      .map((line) => JSON.parse(line).message);
  await until(
    () => messages('orders'),
    expect.arrayContaining(['Placed', 'payment.succeeded applied']),
  );
  await until(
    () => messages('billing'),
    expect.arrayContaining(['order.placed applied', 'charge succeeded']),
  );
});
