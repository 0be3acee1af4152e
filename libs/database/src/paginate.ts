import { LessThan, type EntityManager, type FindManyOptions, type FindOptionsWhere } from 'typeorm';

interface Page<Item> {
  items: Item[];
  nextCursor: string | null;
}

/** Makes a page from rows that were read with a limit one higher. */
export function toPage<Item extends { id: string }>(rows: Item[], limit: number): Page<Item> {
  const items = rows.slice(0, limit);
  return { items, nextCursor: rows.length > limit ? items.at(-1)!.id : null };
}

/** Reads a page, newest first, from a table whose IDs are UUIDv7. Undefined filters match all. */
export async function paginate<Entity extends { id: string }>(
  manager: EntityManager,
  entity: new () => Entity,
  {
    limit,
    cursor,
    ...filters
  }: { limit: number; cursor?: string } & FindOptionsWhere<NoInfer<Entity>>,
): Promise<Page<Entity>> {
  const conditions = Object.entries({ ...filters, id: cursor && LessThan(cursor) });
  const rows = await manager.find(entity, {
    where: Object.fromEntries(conditions.filter(([, value]) => value !== undefined)),
    order: { id: 'DESC' },
    take: limit + 1,
  } as FindManyOptions<Entity>);
  return toPage(rows, limit);
}
