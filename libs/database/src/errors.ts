import { messageOf, TryLater } from '@app/service';
import pg from 'pg';
import { QueryFailedError } from 'typeorm';

export { TryLater };

/** No work can be done at all, so none is to blame. */
export class DatabaseUnavailable extends TryLater {
  constructor(cause: unknown) {
    super(`The database is unavailable: ${messageOf(cause)}`);
  }
}

/** This work met a lock, or ran out of time. */
export class DatabaseBusy extends TryLater {
  constructor(cause: unknown) {
    super(`The database is busy: ${messageOf(cause)}`);
  }
}

export class Overloaded extends TryLater {
  constructor() {
    super('Too much work is waiting. Try again');
  }
}

/** A batch has failed, and some of its items are probably to blame. */
export class BatchFailed extends Error {
  constructor(readonly suspects: Set<unknown>) {
    super('A batch has failed');
  }
}

/** `updateLater` named a row that is not there. */
export class MissingRow extends Error {}

export const UNIQUE_VIOLATION = '23505';
export const LOCK_TIMEOUT = '55P03';

/** Connection lost, resources exhausted, shutting down, I/O failure, read-only. */
const OUTAGE = /^(080|53|57P|58|25006)/;
/** Lock timeout, statement timeout, deadlock, serialisation failure. */
const BUSY = /^(55P03|57014|40P01|40001)/;

/** What Postgres said, if the error is a statement's. */
export function postgresError(error: unknown): pg.DatabaseError | undefined {
  const cause: unknown = error instanceof QueryFailedError && error.driverError;
  return cause instanceof pg.DatabaseError ? cause : undefined;
}

/** Whether a statement failed because of the server or the connection, and not its own SQL. */
export function isOutage(error: unknown): boolean {
  if (!(error instanceof QueryFailedError)) return false;
  const cause: unknown = error.driverError;
  // The driver could not encode a parameter.
  if (cause instanceof TypeError || cause instanceof RangeError) return false;
  return !(cause instanceof pg.DatabaseError) || OUTAGE.test(cause.code ?? '');
}

export function isBusy(error: unknown): boolean {
  return BUSY.test(postgresError(error)?.code ?? '');
}
