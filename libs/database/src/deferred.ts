import type { DataSource, EntityMetadata, EntityTarget, ObjectLiteral } from 'typeorm';

type Column = EntityMetadata['columns'][number];

/** One statement that will write many rows of one table. */
export interface Batch {
  readonly table: EntityMetadata;
  readonly columns: Column[];
  /** How an update assigns. An insert has none. */
  readonly set: string | undefined;
  /** As JSON, so that a later change to the caller's object is not written. */
  readonly rows: string[];
  /** The first key column of each updated row. */
  readonly keys: Set<unknown>;
}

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
    let row = '';
    for (const column of table.columns) {
      const value: unknown = values[column.propertyName];
      if (value === undefined) continue;
      row += `${columns.push(column) > 1 ? ',' : ''}"${column.databaseName}":${encode(column, value)}`;
    }
    const key: unknown = values[table.primaryColumns[0]!.propertyName];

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
    batch.rows.push(`{${row}}`);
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

/** Writes a value as the JSON from which Postgres reads it. */
function encode({ transformer, type }: Column, given: unknown): string {
  let value = given;
  if (Array.isArray(transformer)) for (const step of transformer) value = step.to(value);
  else if (transformer) value = transformer.to(value);
  if (value instanceof Date) return `"${value.toISOString()}"`;
  if (type === 'bytea' && Buffer.isBuffer(value)) return `"\\\\x${value.toString('hex')}"`;
  return typeof value === 'bigint' ? String(value) : JSON.stringify(value ?? null);
}

export function toStatement({ table, columns, set, rows, keys }: Batch): [string, unknown[]] {
  const name = table.tablePath.replace(/[^.]+/g, '"$&"');
  const given = `json_populate_recordset(NULL::${name}, $1)`;
  const json = `[${rows.join()}]`;
  if (set === undefined) {
    const list = columns.map(quoted).join(', ');
    return [`INSERT INTO ${name} (${list}) SELECT ${list} FROM ${given}`, [json]];
  }
  const assignments = columns
    .filter((column) => !column.isPrimary)
    .map((column) => `${quoted(column)} = given.${quoted(column)}`);
  const primary = table.primaryColumns.map(quoted);
  // Postgres cannot see into the JSON. The list of keys tells it to use the index.
  const sql = `UPDATE ${name} AS stored SET ${set || assignments.join(', ')} FROM ${given} AS given
    WHERE ${primary.map((column) => `stored.${column} = given.${column}`).join(' AND ')}
      AND stored.${primary[0]} = ANY($2)`;
  return [sql, [json, [...keys]]];
}

function quoted(column: Column): string {
  return `"${column.databaseName}"`;
}
