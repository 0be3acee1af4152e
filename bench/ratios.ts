import { PEERS } from './options.js';
import type { Results } from './results.js';

/** The titles of the tables that ratios and charts are drawn from. */
export const TABLES = {
  paid: 'From POST to paid',
  cancelled: 'From POST to cancelled, with each order cancelled at once',
  paidOverNetwork: 'From POST to paid, 1 ms from Postgres',
  slowProvider: 'From POST to paid, with a provider that takes 200 ms',
  intake: 'POST /orders',
  inbox: 'Draining a backlog through a handler that writes one row',
  plainHandler: 'Draining a backlog through a plain handler, 1 ms from Postgres',
  poisoned: 'Draining a backlog of which Postgres refuses 1%',
  latency: 'Milliseconds from POST to paid',
  largeTables: 'From POST to paid, with large tables',
  producers: 'Kafka producers',
};

export const AT_HALF_THE_TEXTBOOK = "at half the textbook's capacity";

/** A ratio is left out unless all that it compares has been measured. */
export function ratiosOf(results: Results): Record<string, number> {
  const median = (table: keyof typeof TABLES, row: string, column?: string): number =>
    results.find(TABLES[table], row, column)?.median ?? NaN;
  const versus = (table: keyof typeof TABLES, ...others: string[]): number =>
    median(table, 'ours') / Math.max(...others.map((other) => median(table, other)));
  const p99 = (row: string): number => median('latency', `${row}, ${AT_HALF_THE_TEXTBOOK}`, 'p99');
  const ratios = Object.entries({
    paidVsTextbook: versus('paid', 'textbook'),
    paidVsBestPeer: versus('paid', ...PEERS),
    cancelledVsPaid: median('cancelled', 'ours') / median('paid', 'ours'),
    paidOverNetworkVsTextbook: versus('paidOverNetwork', 'textbook'),
    slowProviderVsBestPeer: versus('slowProvider', ...PEERS),
    intakeVsTextbook: versus('intake', 'textbook'),
    inboxVsBestPeer: versus('inbox', ...PEERS),
    plainHandlerVsBestPeer: versus('plainHandler', ...PEERS),
    poisonedVsClean: median('poisoned', 'poisoned') / median('poisoned', 'clean'),
    latencyVsTextbook: p99('textbook') / p99('ours'),
    largeVsSmallTables: median('largeTables', 'ours') / median('paid', 'ours'),
  });
  return Object.fromEntries(
    ratios
      .filter(([, ratio]) => Number.isFinite(ratio))
      .map(([name, ratio]) => [name, Math.floor(ratio * 100) / 100]),
  );
}
