import { Database } from '@app/database';
import { spellingsOf } from '@app/events';
import {
  instant,
  MAX_PAGE_SIZE,
  OpsController,
  pageOf,
  Replies,
  text,
  timestamp,
  type Page,
} from '@app/service';
import { Body, Get, Post, Query } from '@nestjs/common';
import { In } from 'typeorm';
import { z } from 'zod';
import { OutboxEvent } from './outbox-event.entity.js';
import { Republisher } from './republisher.js';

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

@OpsController('outbox')
export class OutboxController {
  constructor(
    private readonly database: Database,
    private readonly republisher: Republisher,
  ) {}

  @Get()
  @Replies(200, pageOf(Row), "List an aggregate's latest retained events")
  async list(
    @Query({ schema: Aggregate }) { aggregateId }: z.output<typeof Aggregate>,
  ): Promise<Page<OutboxEvent>> {
    const where = { aggregateId: In(spellingsOf(aggregateId)) };
    const items = await this.database.read((manager) =>
      manager.find(OutboxEvent, { where, order: { position: 'DESC' }, take: MAX_PAGE_SIZE }),
    );
    return { items, nextCursor: null };
  }

  @Post('republish')
  @Replies(200, Republished, 'Publish retained events again, under their own IDs')
  async republish(
    @Body({ schema: Selection }) selection: z.output<typeof Selection>,
  ): Promise<z.output<typeof Republished>> {
    return { republished: await this.republisher.republish(selection) };
  }
}
