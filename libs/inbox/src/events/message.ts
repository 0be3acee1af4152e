import { operationId, type Operation } from '@app/events';
import { explain, instant, messageOf, text, validTraceparent } from '@app/service';
import { z } from 'zod';
import { Refusal } from '../core/refusal.js';

/** Where a broker held a message, such as its topic, partition and offset. */
export type Occurrence = Readonly<Record<string, string | number>>;

export type Header = readonly [name: string, value: Buffer | null];
type Headers = readonly Header[];

/** A CloudEvent in binary mode, as the bytes that arrived. */
export interface Message {
  readonly occurrence: Occurrence;
  readonly key: Buffer | null;
  readonly value: Buffer | null;
  /** A transport may build the list each time that it is read. */
  readonly headers: Headers;
}

const utf8 = new TextDecoder('utf-8', { fatal: true });

function parse<Output>(schema: z.ZodType<Output>, input: unknown, what: string): Output {
  const parsed = schema.safeParse(input);
  if (parsed.success) return parsed.data;
  throw new Refusal('invalid', `${what}: ${explain(parsed.error.issues)}`);
}

function decode<Output>(what: string, read: () => Output): Output {
  try {
    return read();
  } catch (error) {
    throw new Refusal('invalid', `${what}: ${messageOf(error)}`);
  }
}

function header(headers: Headers, name: string): string | undefined {
  let found: string | undefined;
  for (const [key, bytes] of headers) {
    if (!bytes || key.length !== name.length || key.toLowerCase() !== name) continue;
    const value = decode(name, () => utf8.decode(bytes));
    if ((found ??= value) !== value) throw new Refusal('invalid', `${name}: Has two values`);
  }
  return found;
}

function required<Output>(headers: Headers, name: string, schema: z.ZodType<Output>): Output {
  const value = header(headers, name);
  if (value === undefined) throw new Refusal('invalid', `${name}: Header is missing`);
  return parse(schema, value, name);
}

const attribute = text(255);

export function readType(headers: Headers): string {
  required(headers, 'ce_id', attribute);
  return required(headers, 'ce_type', attribute);
}

export function readOperationId(headers: Headers): string {
  return required(headers, 'ce_operationid', operationId);
}

export function readOperation(headers: Headers, clockSkewMs: number): Operation {
  const id = readOperationId(headers);
  const time = required(headers, 'ce_operationtime', instant);
  // A time in the future would stretch the window in which a provider's key is trusted.
  if (time.getTime() > Date.now() + clockSkewMs) {
    throw new Refusal('invalid', 'ce_operationtime: Lies in the future');
  }
  const traceparent = headers.find(([name]) => name === 'traceparent')?.[1];
  return { id, time, traceparent: validTraceparent(traceparent?.toString()) };
}

export function readPayload<Payload>({ value }: Message, schema: z.ZodType<Payload>): Payload {
  if (!value) throw new Refusal('invalid', 'The value is null');
  const json = decode('The value is not JSON in UTF-8', (): unknown =>
    JSON.parse(utf8.decode(value)),
  );
  return parse(schema, json, 'The value does not fit its schema');
}
