import { Database } from '@app/database';
import { liveGauge } from '@app/service';
import { Injectable } from '@nestjs/common';

/** These ages show any break in the round trip, even a record that Kafka has lost. */
@Injectable()
export class OrderMetrics {
  constructor(database: Database) {
    liveGauge('orders_oldest_pending_seconds', 'The age of the oldest pending order', [], () =>
      database.query(`SELECT coalesce(extract(epoch FROM now() - (
        SELECT created_at FROM orders WHERE status = 'pending' AND NOT at_provider
        ORDER BY id LIMIT 1)), 0)::float AS value`),
    );
    liveGauge(
      'orders_oldest_cancelling_seconds',
      'The age of the oldest unconfirmed cancellation',
      [],
      () =>
        database.query(`SELECT coalesce(extract(epoch FROM now() - min(cancelled_at)), 0)::float AS value
        FROM orders WHERE status = 'cancelling' AND NOT at_provider`),
    );
    liveGauge('orders_cancelling', 'Orders whose cancellation billing has not confirmed', [], () =>
      database.query(`SELECT count(*)::int AS value FROM orders WHERE status = 'cancelling'`),
    );
  }
}
