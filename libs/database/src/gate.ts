import { DatabaseUnavailable } from './errors.js';

/**
 * Keeps transactions off a database that may have gone back in time.
 *
 * An incarnation is one run of one database on one server. It changes with a restart, a failover
 * or a restore. Each transaction reads it as it begins, and goes on only in the incarnation for
 * which the gate was opened. The recovery in libs/kafka decides that. Without one, it stays open.
 */
export class Gate {
  /** Why transactions are refused, if they are. */
  closedBecause: string | undefined;
  /** An SQL expression for the incarnation. */
  expression = 'NULL';
  private incarnation: unknown = null;
  private controller = new AbortController();

  constructor(private readonly onChange: () => void) {}

  /** Aborts when the gate closes. What a process has learnt from the database may be stale then. */
  get signal(): AbortSignal {
    return this.controller.signal;
  }

  isOpenFor(incarnation: unknown): boolean {
    return this.closedBecause === undefined && incarnation === this.incarnation;
  }

  open(expression: string, incarnation: string): void {
    if (this.isOpenFor(incarnation)) return;
    this.close('It has changed');
    [this.expression, this.incarnation, this.closedBecause] = [expression, incarnation, undefined];
    this.onChange();
  }

  close(reason: string): void {
    const wasOpen = this.closedBecause === undefined;
    this.closedBecause = reason;
    if (!wasOpen) return;
    const { controller } = this;
    this.controller = new AbortController();
    controller.abort(new DatabaseUnavailable(reason));
    this.onChange();
  }

  assertOpen(): void {
    if (this.closedBecause) throw new DatabaseUnavailable(this.closedBecause);
  }

  /** Takes the incarnation that a transaction has found. */
  admit(incarnation: unknown): void {
    this.assertOpen();
    if (incarnation === this.incarnation) return;
    this.close('It has been restarted or replaced, and is being checked');
    this.assertOpen();
  }
}
