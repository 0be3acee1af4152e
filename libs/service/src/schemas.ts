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

/** One of a few lower-case words, typed in either case. */
export function oneOf<const Word extends string>(words: readonly Word[]): z.ZodType<Word, string> {
  return z
    .string()
    .toLowerCase()
    .pipe(z.enum(words))
    .meta({ enum: [...words] });
}

export const uuid = z.guid().toLowerCase();

/** An RFC 3339 time. Postgres has no year 0, and nothing here is older than 1970. */
export const instant = z
  .string()
  .toUpperCase()
  .pipe(z.iso.datetime({ offset: true, error: 'Expected a time such as 2027-01-02T15:04:05Z' }))
  .transform((value) => new Date(value))
  .refine((time) => time.getTime() >= 0 && time.getUTCFullYear() <= 9999, {
    error: 'Must lie between the years 1970 and 9999',
  })
  .meta({ format: 'date-time' });

/** A time in a reply. */
export const timestamp = z.string().meta({ format: 'date-time' });

export interface Issue {
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
  readonly message: string;
}

export function fieldOf(issue: Issue): string {
  return (issue.path ?? [])
    .map((part) => String(typeof part === 'object' ? part.key : part))
    .join('.');
}

/** Says on one line which fields are wrong and why. */
export function explain(issues: readonly Issue[]): string {
  return issues
    .slice(0, 10)
    .map((issue) => [fieldOf(issue), issue.message].filter(Boolean).join(': '))
    .join('; ');
}

export function messageOf(error: unknown): string {
  // A refused connection to a name with several addresses has no message of its own.
  if (error instanceof AggregateError) return messageOf(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}
