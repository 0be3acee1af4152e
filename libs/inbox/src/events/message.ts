import { instant, operationId, text, type Operation } from '@app/events';
import { DAY, explain, messageOf, validTraceparent } from '@app/service';
import { z } from 'zod';
import { NonRetryableError } from '../core/non-retryable.error.js';

/** Where a broker held a message, such as its topic, partition and offset. */
export type Occurrence = Readonly<Record<string, string | number>>;

export type Header = readonly [name: string, value: Buffer | null];
type Headers = readonly Header[];

/** A CloudEvent, as the bytes that arrived. This file reads binary mode: see `toBinaryMode`. */
export interface Message {
  readonly occurrence: Occurrence;
  readonly key: Buffer | null;
  readonly value: Buffer | null;
  /** A transport may build the list each time that it is read. */
  readonly headers: Headers;
}

/** Further ahead than this, no wrong clock or time zone explains an operation's time. */
const MAX_LEAD_MS = DAY;

const utf8 = new TextDecoder('utf-8', { fatal: true });
const attribute = text(255);

export function invalid(message: string): NonRetryableError {
  return new NonRetryableError(message, { reason: 'invalid' });
}

export function parse<Output>(schema: z.ZodType<Output>, input: unknown, what: string): Output {
  const parsed = schema.safeParse(input);
  if (parsed.success) return parsed.data;
  throw invalid(`${what}: ${explain(parsed.error.issues)}`);
}

export function decode<Output>(what: string, read: () => Output): Output {
  try {
    return read();
  } catch (error) {
    throw invalid(`${what}: ${messageOf(error)}`);
  }
}

/** Some producers write a header as a JSON string, as Kafka Connect's `JsonConverter` does. */
function unquote(value: string): string {
  return /^"[^]*"$/.test(value) ? (JSON.parse(value) as string) : value;
}

export function readHeader(headers: Headers, name: string): string | undefined {
  let found: string | undefined;
  for (const [key, bytes] of headers) {
    if (!bytes || key.length !== name.length || key.toLowerCase() !== name) continue;
    const value = decode(name, () => unquote(utf8.decode(bytes)));
    if ((found ??= value) !== value) throw invalid(`${name}: Has two values`);
  }
  return found;
}

/** The media type of an event in structured mode. */
export function structuredFormat(headers: Headers): string | undefined {
  const type = headers.find(([name]) => name.toLowerCase() === 'content-type')?.[1];
  return /application\/cloudevents[\w+-]*/i.exec(String(type))?.[0].toLowerCase();
}

function required<Output>(headers: Headers, name: string, schema: z.ZodType<Output>): Output {
  const value = readHeader(headers, name);
  if (value !== undefined) return parse(schema, value, name);
  throw invalid(
    structuredFormat(headers)
      ? `${name.replace('ce_', '')}: Attribute is missing`
      : `${name}: Header is missing`,
  );
}

export function readType(headers: Headers): string {
  required(headers, 'ce_id', attribute);
  return required(headers, 'ce_type', attribute);
}

export function readOperationId(headers: Headers): string {
  return required(headers, 'ce_operationid', operationId);
}

export function readOperation(headers: Headers): Operation {
  const id = readOperationId(headers);
  const time = new Date(required(headers, 'ce_operationtime', instant));
  if (time.getTime() > Date.now() + MAX_LEAD_MS) {
    throw invalid('ce_operationtime: Lies more than a day in the future');
  }
  const traceparent = headers.find(([name]) => name === 'traceparent')?.[1];
  return { id, time, traceparent: validTraceparent(traceparent?.toString().replaceAll('"', '')) };
}

/** The time before which a scheduled event is not to be handled. */
export function readNotBefore(headers: Headers): Date | undefined {
  const value = readHeader(headers, 'not-before');
  return value ? new Date(parse(instant, value, 'not-before')) : undefined;
}

export function readJson({ value }: Message): unknown {
  if (!value) throw invalid('The value is null');
  return decode('The value is not JSON in UTF-8', (): unknown => JSON.parse(utf8.decode(value)));
}

export function readPayload<Payload>(message: Message, schema: z.ZodType<Payload>): Payload {
  return parse(schema, readJson(message), 'The value does not fit its schema');
}
