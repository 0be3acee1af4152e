import { hash } from 'node:crypto';
import { createRequire } from 'node:module';
import type { QueryConfig } from 'pg';
import type { DataSource, EntityMetadata } from 'typeorm';
import { MissingRow } from '../errors.js';
import type { Session } from '../session.js';

const { prepareValue } = createRequire(import.meta.url)('pg/lib/utils.js') as {
  prepareValue: (value: unknown) => string | Buffer | null;
};

export type Column = EntityMetadata['columns'][number];

export interface Row {
  /** As text, so that a later change to the caller's object is not written. */
  readonly values: (string | null)[];
  /** The item of a shared transaction that it is written for. */
  readonly item: unknown;
}

/** Many rows of one table, which one statement will write. */
export interface MultiRowWrite {
  readonly table: EntityMetadata;
  readonly columns: Column[];
  /** How an update assigns. An insert has none. */
  readonly set: string | undefined;
  readonly rows: Row[];
  /** The first key column of each updated row. */
  readonly keys: Set<unknown>;
}

/** A value as TypeORM and the driver would send it. */
export function toText({ driver }: DataSource, column: Column, value: unknown): string | null {
  // Shortcuts for the commonest types, for which their general conversion is slow.
  const type = column.transformer || column.isArray ? undefined : column.type;
  if (typeof value === 'string' && (type === 'text' || type === 'uuid')) return value;
  if (value instanceof Date && type === 'timestamptz') return value.toISOString();
  if (value !== null && type === 'json') return JSON.stringify(value);
  const prepared = prepareValue(driver.preparePersistentValue(value, column));
  return Buffer.isBuffer(prepared) ? `\\x${prepared.toString('hex')}` : prepared;
}

export async function send(session: Session, write: MultiRowWrite): Promise<void> {
  const { table, set, rows, keys } = write;
  const { rowCount } = await session.execute(toStatement(session.runner.dataSource, write));
  if (set !== undefined && rowCount !== rows.length) {
    throw new MissingRow(`No row of ${table.tableName} has the key ${String([...keys][0])}`);
  }
}

/** Each column is one parameter, so the SQL is the same for any number of rows. */
function toStatement(source: DataSource, write: MultiRowWrite): QueryConfig<unknown[]> {
  const { table, columns, set, rows } = write;
  const name = table.tablePath.replace(/[^.]+/g, '"$&"');
  const values = columns.map((_, index) => rows.map((row) => row.values[index] ?? null));
  const given = `SELECT ${columns
    .map((each, index) => `unnest($${index + 1}::text[])::${typeOf(source, each)} ${quoted(each)}`)
    .join(', ')}`;
  if (set === undefined) {
    const text = `INSERT INTO ${name} (${columns.map(quoted).join(', ')}) ${given}`;
    return { text, values, name: hash('sha1', text) };
  }
  const assignments = set
    ? [set]
    : columns
        .filter((column) => !column.isPrimary && !column.isVersion && !column.isUpdateDate)
        .map((column) => `${quoted(column)} = given.${quoted(column)}`);
  const { versionColumn: version, updateDateColumn: updated } = table;
  const isUnset = (column: Column): boolean =>
    !new RegExp(`(^|,)\\s*"?${column.databaseName}"?\\s*=`).test(set);
  if (version && isUnset(version))
    assignments.push(`${quoted(version)} = stored.${quoted(version)} + 1`);
  if (updated && isUnset(updated)) assignments.push(`${quoted(updated)} = CURRENT_TIMESTAMP`);
  const matches = table.primaryColumns.map(quoted).map((key) => `stored.${key} = given.${key}`);
  // It has no name, so it is planned each time: a plan kept from a small table would scan it all.
  const text = `UPDATE ${name} AS stored SET ${assignments.join(', ')}
    FROM (${given}) AS given WHERE ${matches.join(' AND ')}`;
  return { text, values };
}

/** With no length, since a cast would cut a value short where the column refuses it. */
function typeOf({ driver }: DataSource, column: Column): string {
  const { tableName, schema } = column.entityMetadata;
  const enumName = column.enumName ?? `${tableName}_${column.databaseName.toLowerCase()}_enum`;
  const aliases: Record<string, string> = {
    character: 'bpchar',
    bit: 'varbit',
    enum: `${schema ? `"${schema}".` : ''}"${enumName}"`,
  };
  const type = driver.normalizeType(column);
  return `${aliases[type] ?? type}${column.isArray ? '[]' : ''}`;
}

function quoted(column: Column): string {
  return `"${column.databaseName}"`;
}
