import { z } from 'zod';
import { uuid } from './schemas.js';

export const MAX_PAGE_SIZE = 500;

/** Strict, so that a misspelt filter is refused and does not match everything. */
export const PageQuery = z.strictObject({
  limit: z.coerce.number().int().min(1).max(MAX_PAGE_SIZE).default(50),
  cursor: uuid.optional().meta({ description: 'The `nextCursor` of the page before' }),
});
export type PageQuery = z.output<typeof PageQuery>;

export interface Page<Item> {
  items: Item[];
  nextCursor: string | null;
}

export function pageOf(item: z.ZodType): z.ZodType {
  return z.object({ items: z.array(item), nextCursor: z.string().nullable() });
}
