import { Any, type EntityManager, type ObjectLiteral } from 'typeorm';

type Entity<Row = ObjectLiteral> = new () => Row;

/** Names a row by its entity and its primary key, which is a single column. */
export type RowKey<Row = ObjectLiteral> = readonly [entity: Entity<Row>, id: string | number];

/**
 * Locks and reads, with one statement, the rows that the items of a shared transaction will ask for
 * one by one. Each is handed out once, and is read again if a statement or a deferred update may have
 * changed it. What a deferred write's trigger will change is not foreseen.
 */
export class RowLocks {
  private readonly expected = new Map<Entity, RowKey[1][]>();
  private readonly ahead = new Map<Entity, Map<unknown, ObjectLiteral>>();
  private latest: RowKey | undefined;

  constructor(private readonly manager: EntityManager) {}

  expect([entity, id]: RowKey): void {
    this.expected.getOrInsert(entity, []).push(id);
  }

  async lock(key: RowKey): Promise<ObjectLiteral | undefined> {
    const [entity, id] = key;
    const expected = this.expected.get(entity)?.splice(0) ?? [];
    if (expected.length > 1) {
      const rows = await this.read(entity, expected);
      this.ahead.set(entity, new Map(rows.map((row) => [row[this.keyOf(entity)], row])));
    }
    this.latest = key;
    const row = this.ahead.get(entity)?.get(id);
    this.ahead.get(entity)?.delete(id);
    return row ?? (await this.read(entity, [id]))[0];
  }

  /** Any statement may change any row. */
  onStatement(): void {
    this.ahead.clear();
  }

  /** A deferred update may change any row of its table, unless it names the one just handed out. */
  onUpdate(entity: Entity, row: ObjectLiteral): void {
    if (!this.ahead.has(entity)) return;
    const [latestEntity, latestId] = this.latest!;
    if (latestEntity !== entity || latestId !== row[this.keyOf(entity)]) this.ahead.delete(entity);
  }

  /** A fixed order keeps two transactions from deadlocking. */
  private read(entity: Entity, ids: RowKey[1][]): Promise<ObjectLiteral[]> {
    const key = this.keyOf(entity);
    return this.manager.find(entity, {
      where: { [key]: Any(ids) },
      order: { [key]: 'ASC' },
      lock: { mode: 'pessimistic_write' },
      loadEagerRelations: false,
    });
  }

  private keyOf(entity: Entity): string {
    const { name, primaryColumns } = this.manager.dataSource.getMetadata(entity);
    if (primaryColumns.length > 1) throw new Error(`tx.lock needs one key column in ${name}`);
    return primaryColumns[0]!.propertyName;
  }
}
