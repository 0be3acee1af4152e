import { z } from 'zod';

/** Text that Postgres can store: it takes neither NUL nor half of a surrogate pair. */
export function text(maxLength: number): z.ZodString {
  return z
    .string()
    .min(1)
    .max(maxLength)
    .refine((value) => value.isWellFormed() && !value.includes('\0'), {
      error: 'Must not contain NUL or an unpaired surrogate',
    });
}

/** Matches each UUID in a text, in either letter case. */
export const UUIDS = /\b[\da-f]{8}-[\da-f]{4}-[\da-f]{4}-[\da-f]{4}-[\da-f]{12}\b/gi;

/** A UUID is one ID in either letter case. This lower-cases the UUIDs in an ID, and nothing else. */
export function lowerUuids(id: string): string {
  return /[A-F]/.test(id) ? id.replace(UUIDS, (uuid) => uuid.toLowerCase()) : id;
}

/** The ways to write an ID that is stored as it was given, for a query that must find them all. */
export function spellingsOf(id: string): string[] {
  return [...new Set([id, lowerUuids(id), id.replace(UUIDS, (uuid) => uuid.toUpperCase())])];
}

/** An ID, whose UUIDs are read in lower case. */
export function identifier(maxLength: number): z.ZodString {
  return text(maxLength).overwrite(lowerUuids);
}

/** An RFC 3339 time. Postgres has no year 0, and nothing here is older than 1970. */
export const instant = z
  .string()
  .toUpperCase()
  .pipe(z.iso.datetime({ offset: true, error: 'Expected a time such as 2027-01-02T15:04:05Z' }))
  .refine((time) => !(Date.parse(time) < 0 || new Date(time).getUTCFullYear() > 9999), {
    error: 'Must lie between the years 1970 and 9999',
  })
  .meta({ format: 'date-time' });
