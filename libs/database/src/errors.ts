import { messageOf, Problem } from '@app/service';
import pg from 'pg';
import { QueryFailedError } from 'typeorm';

/** The work cannot be done now, through no fault of its own. The same work may be tried again. */
export class TryLater extends Problem {
  constructor(status: number, detail: string) {
    super(status, detail, { retryAfterSeconds: 1 });
  }
}

export class DatabaseUnavailable extends TryLater {
  constructor(cause: unknown) {
    super(503, `The database is unavailable: ${messageOf(cause)}`);
  }
}

export class DatabaseBusy extends TryLater {
  constructor() {
    super(409, 'The same work is still in progress elsewhere. Try again');
  }
}

/** Another transaction has committed a key that this one had reserved. */
export class Overtaken extends DatabaseBusy {}

export class Overloaded extends TryLater {
  constructor() {
    super(503, 'Too much work is waiting. Try again');
  }
}

/** `updateLater` named a row that is not there. */
export class MissingRow extends Error {}

/** Connection lost, resources exhausted, shutting down, I/O failure, read-only. */
const OUTAGE = /^(080|53|57P|58|25006)/;
/** Lock timeout, deadlock, serialisation failure. */
const BUSY = /^(55P03|40P01|40001)/;

/** Separates failures of the database from failures of the statement, which stay as they are. */
export function classify(error: unknown): unknown {
  if (!(error instanceof QueryFailedError)) return error;
  const cause: unknown = error.driverError;
  // The driver could not encode a parameter.
  if (cause instanceof TypeError || cause instanceof RangeError) return error;
  if (!(cause instanceof pg.DatabaseError) || OUTAGE.test(cause.code ?? '')) {
    return new DatabaseUnavailable(cause);
  }
  return BUSY.test(cause.code ?? '') ? new DatabaseBusy() : error;
}

/** What Postgres said, if the error is a statement's. */
export function postgresError(error: unknown): pg.DatabaseError | undefined {
  const cause: unknown = error instanceof QueryFailedError && error.driverError;
  return cause instanceof pg.DatabaseError ? cause : undefined;
}
