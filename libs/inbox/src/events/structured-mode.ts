import { z } from 'zod';
import {
  decode,
  invalid,
  parse,
  readJson,
  structuredFormat,
  type Header,
  type Message,
} from './message.js';

const JSON_FORMAT = 'application/cloudevents+json';

const Envelope = z.looseObject({
  data: z.unknown().optional(),
  data_base64: z.base64().nullish(),
});

/**
 * In structured mode, the value holds an event's attributes as well as its data. This moves the
 * attributes to headers, so that one reader serves both modes.
 */
export function toBinaryMode(message: Message): Message {
  const { occurrence, key, value, headers } = message;
  const format = structuredFormat(headers) ?? (isBareEnvelope(value, headers) && JSON_FORMAT);
  if (!format) return { occurrence, key, value, headers };
  if (format !== JSON_FORMAT) throw invalid(`content-type: ${format} is not ${JSON_FORMAT}`);

  const { data, data_base64, ...attributes } = parse(Envelope, readJson(message), 'The event');
  if (data_base64 && (data ?? null) !== null) throw invalid('The event has data and data_base64');
  const moved = Object.entries(attributes)
    .filter(([, given]) => ['string', 'number', 'boolean'].includes(typeof given))
    .map(([name, given]): Header => [
      name === 'traceparent' ? name : `ce_${name}`,
      Buffer.from(String(given)),
    ]);
  return {
    occurrence,
    key,
    value: data_base64
      ? Buffer.from(data_base64, 'base64')
      : Buffer.from(decode('data', () => JSON.stringify(data ?? null))),
    // A header that contradicts an attribute is refused as one that has two values.
    headers: [['content-type', Buffer.from(JSON_FORMAT)], ...moved, ...headers],
  };
}

/** Kafka's console producer, for one, sends no `content-type`. */
function isBareEnvelope(value: Buffer | null, headers: Message['headers']): boolean {
  const hasAttributes = headers.some(([name]) => /^ce_/i.test(name));
  return !hasAttributes && value !== null && value.includes('"specversion"');
}
