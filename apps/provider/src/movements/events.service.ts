import { Database, type Transaction } from '@app/database';
import { Injectable } from '@nestjs/common';
import { MoreThan } from 'typeorm';
import { uuidv7 } from 'uuidv7';
import type { EventQuery } from '../api/api.schemas.js';
import { ProviderEvent, type Movement } from '../api/entities.js';
import { WebhooksService } from './webhooks.service.js';

const PAGE_SIZE = 500;

export interface EventPage {
  items: ProviderEvent[];
  hasMore: boolean;
}

/** The list of events. Each is also sent as a webhook, unless that is to be lost. */
@Injectable()
export class EventsService {
  constructor(
    private readonly database: Database,
    private readonly webhooks: WebhooksService,
  ) {}

  async add(tx: Transaction, data: Movement, webhook: boolean): Promise<void> {
    // Events then commit in the order of their IDs, so a reader's cursor passes over none.
    await tx.query(`SELECT pg_advisory_xact_lock(hashtext('events'))`);
    const { kind, status, reference } = data;
    const event = { id: uuidv7(), type: `${kind}.${status}`, reference, data };
    tx.insertLater(ProviderEvent, event);
    if (webhook) tx.afterCommit(() => this.webhooks.send(event));
  }

  async list({ after, reference }: EventQuery): Promise<EventPage> {
    const rows = await this.database.read((manager) =>
      manager.find(ProviderEvent, {
        where: { ...(after && { id: MoreThan(after) }), ...(reference && { reference }) },
        order: { id: 'ASC' },
        take: PAGE_SIZE + 1,
      }),
    );
    return { items: rows.slice(0, PAGE_SIZE), hasMore: rows.length > PAGE_SIZE };
  }

  /** Sends a reference's events again, the newest first, and says how many were acknowledged. */
  async resend(reference: string): Promise<number> {
    const { items } = await this.list({ reference });
    let delivered = 0;
    for (const event of items.toReversed()) delivered += Number(await this.webhooks.deliver(event));
    return delivered;
  }
}
