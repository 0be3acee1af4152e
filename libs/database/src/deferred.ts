import type { DataSource, EntityTarget, ObjectLiteral } from 'typeorm';
import { toText, type Batch, type Column } from './statement.js';

/** Gathers single-row writes into as few statements as keep their meaning. */
export class DeferredWrites {
  private readonly batches: Batch[] = [];
  /** The batch that the current member wrote to last. Its next write may not come earlier. */
  private position = 0;

  constructor(private readonly source: DataSource) {}

  /** Members are independent, so the next one may add to batches that the last has passed. */
  nextMember(): void {
    this.position = 0;
  }

  add(entity: EntityTarget<ObjectLiteral>, values: ObjectLiteral, set?: string): void {
    const table = this.source.getMetadata(entity);
    const columns: Column[] = [];
    const row: Batch['rows'][number] = [];
    for (const column of table.columns) {
      const isNested = column.embeddedMetadata ?? column.relationMetadata;
      const value: unknown = isNested ? column.getEntityValue(values) : values[column.propertyName];
      if (value === undefined) continue;
      columns.push(column);
      row.push(toText(this.source, column, value));
    }
    const key = row[columns.indexOf(table.primaryColumns[0]!)];

    // Only a table's latest batch can grow, which keeps the writes to each table in order.
    // One UPDATE changes a row once at most, so a second update of a row needs its own.
    const latest = this.batches.findLastIndex((batch) => batch.table === table);
    let batch = latest >= this.position ? this.batches[latest] : undefined;
    if (batch && batch.set === set && isSameList(batch.columns, columns) && !batch.keys.has(key)) {
      this.position = latest;
    } else {
      batch = { table, columns, set, rows: [], keys: new Set() };
      this.position = this.batches.push(batch) - 1;
    }
    batch.rows.push(row);
    if (set !== undefined) batch.keys.add(key);
  }

  take(): Batch[] {
    this.position = 0;
    return this.batches.splice(0);
  }
}

function isSameList(left: Column[], right: Column[]): boolean {
  return left.length === right.length && left.every((column, index) => column === right[index]);
}
