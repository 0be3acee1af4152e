import { lowerUuids } from '@app/events';
import { Problem } from '@app/service';

/** Up to 255 printable ASCII characters, with no space at either end. */
export const KEY = /^[!-~]([ -~]{0,253}[!-~])?$/;

/** A proxy may have joined a repeated header into one, as `k, k`. */
const REPEATED = /^(.+?)(?:, ?\1)+$/;

/** Reads the `Idempotency-Key` from Node's list of names and values. It may be bare or quoted. */
export function readKey(rawHeaders: string[]): string {
  const keys = new Set<string>();
  for (let index = 0; index < rawHeaders.length; index += 2) {
    if (rawHeaders[index]!.toLowerCase() !== 'idempotency-key') continue;
    const value = rawHeaders[index + 1]!;
    const given = value.includes(',') ? (REPEATED.exec(value)?.[1] ?? value) : value;
    keys.add(lowerUuids(/^"(.*)"$/.exec(given)?.[1]?.replace(/\\(["\\])/g, '$1') ?? given));
  }
  const [key, other] = keys;
  if (key === undefined) refuse('Header is required');
  if (other !== undefined) refuse('Was sent with two different values');
  if (!KEY.test(key)) refuse('Must be 1 to 255 printable ASCII characters');
  return key;
}

function refuse(message: string): never {
  throw Problem.invalid([{ path: ['Idempotency-Key'], message }]);
}
