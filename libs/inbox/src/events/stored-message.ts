import { createHash } from 'node:crypto';
import { readOperationId, type Message, type Occurrence } from './message.js';
import { toBinaryMode } from './structured-mode.js';

/** A message as a dead letter or a waiting message keeps it: byte for byte. */
export interface StoredMessage {
  occurrence: Occurrence;
  key: Buffer | null;
  value: Buffer | null;
  /** Values are in base64. */
  headers: { name: string; value: string | null }[];
}

/** Its columns. Nothing that a producer chose reaches one that could refuse it. */
export function toColumns(message: Message): {
  digest: string;
  operationId: string | null;
  occurrence: string;
  headers: string;
} & Pick<Message, 'key' | 'value'> {
  const { key, value } = message;
  const occurrence = JSON.stringify(message.occurrence);
  const headers = JSON.stringify(
    message.headers.map(([name, bytes]) => ({ name, value: bytes?.toString('base64') ?? null })),
  );
  // A redelivery stores nothing new. The bytes count too: a broker that lost data reuses offsets.
  const digest = createHash('sha256')
    .update(occurrence + headers)
    .update(value ?? '')
    .digest('hex');
  return { digest, operationId: operationIdOf(message), occurrence, key, value, headers };
}

export function toMessage({ occurrence, key, value, headers }: StoredMessage): Message {
  return {
    occurrence,
    key,
    value,
    headers: headers.map((each) => [
      each.name,
      each.value === null ? null : Buffer.from(each.value, 'base64'),
    ]),
  };
}

/** Text, cut and cleaned so that Postgres takes it. */
export function storable(text: string, maxLength = 2000): string {
  return text.slice(0, maxLength).toWellFormed().replaceAll('\0', '\uFFFD');
}

export function operationIdOf(message: Message): string | null {
  try {
    return readOperationId(toBinaryMode(message).headers);
  } catch {
    return null;
  }
}
