import { OPEN_PAYMENT_STATUSES } from '@app/contracts';
import { Database } from '@app/database';
import { liveGauge } from '@app/service';
import { Injectable } from '@nestjs/common';
import { Counter } from 'prom-client';

/** Settled payments are counted as they happen: a count of their rows would grow with the table. */
export const transitions = new Counter({
  name: 'payment_transitions_total',
  help: 'Payments that have entered a status',
  labelNames: ['status'],
});

@Injectable()
export class PaymentMetrics {
  constructor(database: Database) {
    liveGauge('payments_open', 'Payments that are not settled', ['status'], () =>
      database.query(
        `SELECT open AS status, (
           SELECT count(*)::int FROM payments WHERE status = open AND status <> 'succeeded') AS value
         FROM unnest($1::text[]) AS open`,
        [OPEN_PAYMENT_STATUSES],
      ),
    );
    liveGauge('payments_oldest_unknown_seconds', 'The age of the oldest unknown payment', [], () =>
      database.query(`SELECT coalesce(extract(epoch FROM now() - (
        SELECT created_at FROM payments WHERE status = 'unknown' ORDER BY id LIMIT 1)), 0)::float AS value`),
    );
  }
}
