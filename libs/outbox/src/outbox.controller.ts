import { Database } from '@app/database';
import { instant, MAX_PAGE_SIZE, pageOf, Replies, text, timestamp, type Page } from '@app/service';
import { Body, Controller, Get, Logger, Post, Query } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { z } from 'zod';
import { OutboxEvent } from './outbox.schema.js';

const Aggregate = z.strictObject({ aggregateId: text(255) });
const Row = z.looseObject({
  eventId: z.string(),
  eventType: z.string(),
  operationId: z.string(),
  operationTime: timestamp,
  createdAt: timestamp,
});
const Selection = Aggregate.extend({ since: instant }).partial().default({}).meta({ example: {} });
const Republished = z.object({ republished: z.int() });

const CONTENT = `event_id, aggregate_type, aggregate_id, event_type, payload,
  operation_id, operation_time, traceparent`;

@ApiTags('ops')
@Controller('ops/outbox')
export class OutboxController {
  constructor(private readonly database: Database) {}

  @Get()
  @Replies(200, pageOf(Row), "List an aggregate's latest retained events")
  async list(
    @Query({ schema: Aggregate }) where: z.output<typeof Aggregate>,
  ): Promise<Page<OutboxEvent>> {
    const items = await this.database.read((manager) =>
      manager.find(OutboxEvent, { where, order: { position: 'DESC' }, take: MAX_PAGE_SIZE }),
    );
    return { items, nextCursor: null };
  }

  /** Debezium publishes inserts, so each row is deleted and inserted again in one statement. */
  @Post('republish')
  @Replies(200, Republished, 'Publish retained events again, under their own IDs')
  async republish(
    @Body({ schema: Selection }) { aggregateId, since }: z.output<typeof Selection>,
  ): Promise<z.output<typeof Republished>> {
    const [last] = await this.database.query<{ position: string | null }>(
      'SELECT max(position) AS position FROM outbox_events',
    );
    let republished = 0;
    let after = '0';
    for (;;) {
      const moved = await this.database.query<{ position: string }>(
        `WITH old AS (
           DELETE FROM outbox_events WHERE position IN (
             SELECT position FROM outbox_events
             WHERE position > $1 AND position <= $2
               AND ($3::text IS NULL OR aggregate_id = $3)
               AND ($4::timestamptz IS NULL OR created_at >= $4)
             ORDER BY position LIMIT 1000 FOR UPDATE)
           RETURNING *),
         again AS (INSERT INTO outbox_events (${CONTENT}) SELECT ${CONTENT} FROM old ORDER BY position)
         SELECT position FROM old ORDER BY position`,
        [after, last?.position, aggregateId, since],
      );
      if (moved.length === 0) break;
      republished += moved.length;
      after = moved.at(-1)!.position;
    }
    Logger.warn('Republished', { republished, aggregateId, since }, OutboxController.name);
    return { republished };
  }
}
