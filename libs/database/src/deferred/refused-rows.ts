import { MissingRow, postgresError } from '../errors.js';
import type { Session } from '../session.js';
import { send, type MultiRowWrite, type Row } from './statement.js';

/** Rows that hold a refused one are divided into so many parts, which share a round trip. */
const PARTS = 5;
/** A bad value, or a broken constraint. A foreign key may need the writes that came before. */
const ROW_ERROR = /^(22|23(?!503))/;

export function isRowError(error: unknown): boolean {
  return error instanceof MissingRow || ROW_ERROR.test(postgresError(error)?.code ?? '');
}

/**
 * Postgres refuses a multi-row statement without saying for which rows. This tries parts of it, and
 * undoes each. That is far cheaper than running the work behind them again, half by half.
 * @returns the items whose rows are refused by themselves.
 */
export async function findRefused(tx: Session, failed: MultiRowWrite): Promise<Set<unknown>> {
  async function among(rows: Row[]): Promise<Row[]> {
    if (rows.length === 1) return rows;
    const size = Math.ceil(rows.length / PARTS);
    const parts = rows.flatMap((_, at) => (at % size === 0 ? [rows.slice(at, at + size)] : []));
    return (await Promise.all(parts.map(tryPart))).flat();
  }
  async function tryPart(rows: Row[]): Promise<Row[]> {
    try {
      await Promise.all([send(tx, { ...failed, rows }), tx.execute({ text: 'ROLLBACK TO trial' })]);
      return [];
    } catch (error) {
      if (!isRowError(error)) throw error;
      return among(rows);
    }
  }
  await tx.execute({ text: 'SAVEPOINT trial' });
  return new Set((await among(failed.rows)).map(({ item }) => item));
}
