import { toPage, type Page, type PageQuery } from '@app/service';
import { LessThan, type EntityManager, type FindManyOptions } from 'typeorm';

/** Reads a page, newest first, from a table whose IDs are UUIDv7. Undefined filters match all. */
export async function paginate<Entity extends { id: string }>(
  manager: EntityManager,
  entity: new () => Entity,
  { limit, cursor, ...filters }: PageQuery & Partial<NoInfer<Entity>>,
): Promise<Page<Entity>> {
  const conditions = Object.entries({ ...filters, id: cursor && LessThan(cursor) });
  const rows = await manager.find(entity, {
    where: Object.fromEntries(conditions.filter(([, value]) => value !== undefined)),
    order: { id: 'DESC' },
    take: limit + 1,
  } as FindManyOptions<Entity>);
  return toPage(rows, limit);
}
