import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { expectPaidOnce, place } from './support/orders.js';
import { healthy, orders, stack, until } from './support/system.js';

async function restartWith(environment) {
  await Promise.all(
    ['orders', 'billing', 'provider'].map(async (name) => {
      await stack.stop(name);
      await stack.start(name, environment);
    }),
  );
  await healthy();
}

/** Takes OTLP over HTTP, in JSON. */
async function startCollector() {
  const spans: any[] = [];
  const server = createServer((request, response) => {
    void json(request).then(({ resourceSpans }: any) => {
      for (const { resource, scopeSpans } of resourceSpans) {
        const { value } = resource.attributes.find(({ key }) => key === 'service.name');
        const own = scopeSpans.flatMap((scope) => scope.spans);
        spans.push(...own.map((span) => ({ ...span, service: value.stringValue })));
      }
      response.end('{}');
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return { spans, url: `http://127.0.0.1:${(server.address() as any).port}` };
}

const traceparentOf = async (order) =>
  (await orders.get(`/ops/outbox?aggregateId=${order.id}`)).items[0].traceparent;

test('without an OTLP endpoint, no trace is begun', async () => {
  expect(await traceparentOf(await place())).toBeNull();
});

test('one trace runs from the POST through Debezium and billing to the provider, and back', async () => {
  const { spans, url } = await startCollector();
  onTestFinished(() => restartWith({}));
  await restartWith({ OTEL_EXPORTER_OTLP_ENDPOINT: url, OTEL_BSP_SCHEDULE_DELAY: '100' });
  const order = await place();
  await expectPaidOnce(order);

  const [, traceId] = (await traceparentOf(order)).split('-');
  const tree = (parentId?) =>
    Object.fromEntries(
      spans
        .filter((span) => span.traceId === traceId && (span.parentSpanId || undefined) === parentId)
        .map((span) => [`${span.service}: ${span.name}`, tree(span.spanId)]),
    );
  await until(
    tree,
    {
      'orders: POST /orders': {
        'billing: process order.placed': {
          'billing: charge': {
            'provider: POST /v1/charges': {},
            'orders: process payment.succeeded': {},
          },
        },
      },
    },
    20_000,
  );
});
