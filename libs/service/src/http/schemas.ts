import { z } from 'zod';

export { instant, text } from '@app/events';

/** One of a few lower-case words, typed in either case. */
export function oneOf<const Word extends string>(words: readonly Word[]): z.ZodType<Word, string> {
  return z
    .string()
    .toLowerCase()
    .pipe(z.enum(words))
    .meta({ enum: [...words] });
}

export const uuid = z.guid().toLowerCase();

/** A time in a reply. */
export const timestamp = z.string().meta({ format: 'date-time' });
