import type { DataSource, EntityTarget, ObjectLiteral } from 'typeorm';
import { assertDeferrable } from './hooks.js';
import { toText, type Column, type MultiRowWrite, type Row } from './statement.js';

/** Gathers single-row writes into as few statements as keep their meaning. */
export class DeferredWrites {
  /** The item whose writes are being added. */
  item: unknown;
  private readonly writes: MultiRowWrite[] = [];
  /** The statement that the current item wrote to last. Its next write may not come earlier. */
  private position = 0;

  constructor(private readonly source: DataSource) {}

  /** Items are independent, so the next one may add to statements that the last has passed. */
  nextItem(item: unknown): void {
    [this.item, this.position] = [item, 0];
  }

  /** @param set How an update assigns. An insert has none. */
  add(entity: EntityTarget<ObjectLiteral>, values: ObjectLiteral, set?: string): void {
    const table = this.source.getMetadata(entity);
    assertDeferrable(table, set === undefined ? 'insert' : 'update');
    const columns: Column[] = [];
    const row: Row['values'] = [];
    for (const column of table.columns) {
      const isNested = column.embeddedMetadata ?? column.relationMetadata;
      let value: unknown = isNested ? column.getEntityValue(values) : values[column.propertyName];
      if (column.isVersion && set === undefined) value ??= 1;
      if (value === undefined) continue;
      columns.push(column);
      row.push(toText(this.source, column, value));
    }
    const key = row[columns.indexOf(table.primaryColumns[0]!)];

    // Only a table's latest statement can grow, which keeps the writes to each table in order.
    // One UPDATE changes a row once at most, so a second update of a row needs its own.
    const latest = this.writes.findLastIndex((write) => write.table === table);
    let write = latest >= this.position ? this.writes[latest] : undefined;
    if (write && write.set === set && isSameList(write.columns, columns) && !write.keys.has(key)) {
      this.position = latest;
    } else {
      write = { table, columns, set, rows: [], keys: new Set() };
      this.position = this.writes.push(write) - 1;
    }
    write.rows.push({ values: row, item: this.item });
    if (set !== undefined) write.keys.add(key);
  }

  isEmpty(): boolean {
    return this.writes.length === 0;
  }

  take(): MultiRowWrite[] {
    this.position = 0;
    return this.writes.splice(0);
  }
}

function isSameList(left: Column[], right: Column[]): boolean {
  return left.length === right.length && left.every((column, index) => column === right[index]);
}
