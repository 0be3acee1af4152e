import { Entity, type EntityMetadata, type EntitySubscriberInterface } from 'typeorm';

const HOOKS = {
  insert: ['beforeInsert', 'afterInsert'],
  update: ['beforeUpdate', 'afterUpdate'],
} as const;

const libraryEntities = new Set<unknown>();

/**
 * A library's own table. Only its migrations change it, and an app's subscribers do not see it.
 * Its columns are named one by one, since an app's own data source may have any naming strategy.
 */
export function LibraryEntity(table: string): ClassDecorator {
  return (target) => {
    libraryEntities.add(target);
    Entity(table, { synchronize: false })(target);
  };
}

/** A deferred write cannot run TypeORM's listeners and subscribers, so it refuses to skip them. */
export function assertDeferrable(table: EntityMetadata, kind: keyof typeof HOOKS): void {
  const isHooked = HOOKS[kind].some(
    (hook) =>
      table[`${hook}Listeners`].length > 0 ||
      table.dataSource.subscribers.some((each) => each[hook] && listensTo(each, table)),
  );
  if (!isHooked || libraryEntities.has(table.target)) return;
  throw new Error(
    `tx.${kind}Later cannot run the listeners and subscribers of ${table.name}. Use tx.manager.save, or a repository`,
  );
}

function listensTo(subscriber: EntitySubscriberInterface, { target }: EntityMetadata): boolean {
  const wanted = subscriber.listenTo?.() ?? Object;
  return (
    wanted === Object || wanted === target || Object.prototype.isPrototypeOf.call(wanted, target)
  );
}
