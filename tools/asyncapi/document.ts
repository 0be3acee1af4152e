import * as contracts from '@app/contracts';
import { operationId, topicOf, type EventType } from '@app/events';
import { instant } from '@app/service';
import { z } from 'zod';

export const FILE = 'docs/asyncapi.yaml';

const EVENTS = Object.values<unknown>(contracts).filter(
  (each): each is EventType => each instanceof Object && 'aggregate' in each,
);

/** CloudEvents 1.0, in Kafka's binary mode. */
const Headers = z.looseObject({
  ce_specversion: z.literal('1.0'),
  ce_id: z.string().describe('The event ID: one outbox row, however often it is published'),
  ce_type: z.string(),
  ce_source: z.string().describe('The service that wrote the row, such as /orders'),
  ce_time: instant,
  ce_operationid: operationId.describe('One business action. Deduplicate by this'),
  ce_operationtime: instant.describe('When the action was authorised'),
  'content-type': z.literal('application/json'),
  traceparent: z.string().nullish().describe('W3C trace context'),
});

/** What a consumer accepts, and so unknown fields too. */
function toSchema(schema: z.ZodType): object {
  const { $schema: _, ...rest } = z.toJSONSchema(schema, { target: 'draft-7', io: 'input' });
  return rest;
}

function byName<Item>(items: Item[], entry: (item: Item) => [string, object]): object {
  return Object.fromEntries(items.map(entry));
}

/** The AsyncAPI document of every event that libs/contracts exports. */
export function describeEvents(): object {
  const topics = [...new Set(EVENTS.map(topicOf))];
  return {
    asyncapi: '3.0.0',
    info: {
      title: 'charge-once events',
      version: '1.0.0',
      description: 'Each event arrives at least once. Those with one key keep their order.',
    },
    defaultContentType: 'application/json',
    servers: { local: { host: '127.0.0.1:9092', protocol: 'kafka' } },
    channels: byName(topics, (topic) => [
      topic,
      {
        address: topic,
        messages: byName(
          EVENTS.filter((event) => topicOf(event) === topic),
          ({ type }) => [type, { $ref: `#/components/messages/${type}` }],
        ),
      },
    ]),
    operations: byName(topics, (topic) => [
      `publish.${topic}`,
      { action: 'send', channel: { $ref: `#/channels/${topic}` } },
    ]),
    components: {
      schemas: { headers: toSchema(Headers) },
      messages: byName(EVENTS, ({ type, schema }) => [
        type,
        {
          name: type,
          headers: {
            type: 'object',
            allOf: [{ $ref: '#/components/schemas/headers' }],
            properties: { ce_type: { const: type } },
          },
          payload: toSchema(schema),
          bindings: { kafka: { key: { type: 'string' } } },
        },
      ]),
    },
  };
}
