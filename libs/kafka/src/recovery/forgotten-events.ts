import {
  Database,
  postgresError,
  TryLater,
  UNIQUE_VIOLATION,
  type Transaction,
} from '@app/database';
import {
  InboxService,
  readHeader,
  readNotBefore,
  readOperation,
  readPayload,
  readType,
  type Message,
} from '@app/inbox';
import { OutboxEvent } from '@app/outbox';
import { messageOf } from '@app/service';
import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import type { Position } from '../admin/topics.js';
import { OwnOutbox } from '../own-outbox.js';
import { OutboxCheckpoint } from './outbox-checkpoint.js';
import { RecoverMethods } from './recover-methods.js';
import { TopicLog, type LogExtent } from './topic-log.js';

type Row = Omit<OutboxEvent, 'position' | 'createdAt'>;

interface Unrecovered {
  type: string;
  obstacle: string;
}

/** The events that this service has published, and that its database no longer knows of. */
@Injectable()
export class ForgottenEvents {
  constructor(
    private readonly database: Database,
    private readonly log: TopicLog,
    private readonly checkpoint: OutboxCheckpoint,
    private readonly methods: RecoverMethods,
    private readonly inbox: InboxService,
    private readonly outbox: OwnOutbox,
  ) {}

  /** Reads the service's own topics from the checkpoint on. Each page is in its partition's order. */
  async *find(sources: string[]): AsyncGenerator<Row[]> {
    if (!this.outbox.find()) return;
    const checkpoint = await this.checkpoint.read();
    const extents = await this.log.extents(this.checkpoint.topicsOf(checkpoint));
    const starts = checkpoint.ends ?? (await this.startsByTime(extents));
    for (const extent of extents) {
      for await (const page of this.log.read(extent, starts)) {
        yield await this.unknownAmong(page.flatMap((message) => toRow(message, sources) ?? []));
      }
    }
  }

  /** Runs the events' `@Recover` methods, and puts them back in the outbox. Returns those that failed. */
  async recover(rows: Row[]): Promise<Unrecovered[]> {
    try {
      await this.database.begin((tx) => this.apply(tx, rows), { ignoreGate: true });
      return [];
    } catch (error) {
      if (error instanceof TryLater) throw error;
      if (rows.length > 1) {
        const failures: Unrecovered[] = [];
        for (const row of rows) failures.push(...(await this.recover([row])));
        return failures;
      }
      const { eventType: type, operationId, origin } = rows[0]!;
      // It repeats an event that has been pruned from the outbox, so its row is there already.
      if (!origin && postgresError(error)?.code === UNIQUE_VIOLATION) return [];
      return [
        {
          type,
          obstacle: `Cannot recover ${type} of operation ${operationId}: ${messageOf(error)}`,
        },
      ];
    }
  }

  private async apply(tx: Transaction, rows: Row[]): Promise<void> {
    const requests: { origin: string; reply: unknown }[] = [];
    for (const row of rows) {
      const { origin, eventType, payload, operationId: id, operationTime: time } = row;
      const found = this.methods.of(eventType);
      // A retry of that request would do its work a second time.
      if (origin && !found) throw new Error('A request caused it, and it has no @Recover method');
      tx.nextItem();
      const reply = await found?.method(found.type.schema.parse(payload), tx, { id, time });
      tx.insertLater(OutboxEvent, row);
      if (origin) requests.push({ origin, reply });
    }
    if (requests.length > 0) await this.inbox.restoreRequests(tx, requests);
  }

  /** An event is known if the outbox holds one for the same operation, under any event ID. */
  private async unknownAmong(rows: Row[]): Promise<Row[]> {
    const byOperation = new Map<string, Row>();
    for (const row of rows) {
      const name = JSON.stringify([row.aggregateId, row.eventType, row.operationId]);
      byOperation.getOrInsert(name, row);
    }
    const distinct = [...byOperation.values()];
    const unknown = await this.database.query<{ index: number }>(
      `SELECT index::int - 1 AS index
       FROM unnest($1::text[], $2::text[], $3::text[]) WITH ORDINALITY AS given (key, type, operation, index)
       LEFT JOIN LATERAL (
         SELECT true AS found FROM outbox_events
         WHERE aggregate_id = key AND event_type = type AND lower(operation_id) = lower(operation)
         LIMIT 1) AS known ON true
       WHERE found IS NULL ORDER BY 1`,
      (['aggregateId', 'eventType', 'operationId'] as const).map((column) =>
        distinct.map((row) => row[column]),
      ),
    );
    return unknown.map(({ index }) => distinct[index]!);
  }

  /** Before the first checkpoint: from the newest outbox row on, and never into what may be pruned. */
  private async startsByTime(extents: LogExtent[]): Promise<Position[]> {
    const [row] = await this.database.query<{ since: Date }>(
      `SELECT greatest(
         (SELECT created_at FROM outbox_events ORDER BY position DESC LIMIT 1) - interval '1 minute',
         now() - make_interval(days => $1) + interval '1 hour') AS since`,
      [this.outbox.find()!.config.OUTBOX_RETENTION_DAYS],
    );
    const starts: Position[] = [];
    for (const topic of new Set(extents.map((each) => each.topic))) {
      starts.push(...(await this.log.positionsAt(topic, row!.since)));
    }
    return starts;
  }
}

/** @returns nothing for a record that this service's connector did not write. */
function toRow(message: Message, sources: string[]): Row | undefined {
  const { headers, key, occurrence } = message;
  try {
    if (!sources.includes(readHeader(headers, 'ce_source') ?? '')) return undefined;
    const { id, time, traceparent } = readOperation(headers);
    return {
      eventId: z.guid().parse(readHeader(headers, 'ce_id')),
      aggregateType: String(occurrence.topic).replace(/\.events$/, ''),
      aggregateId: String(key),
      eventType: readType(headers),
      payload: readPayload(message, z.unknown()),
      operationId: id,
      operationTime: time,
      notBefore: readNotBefore(headers) ?? null,
      origin: readHeader(headers, 'origin') ?? null,
      traceparent: traceparent ?? null,
    };
  } catch {
    return undefined;
  }
}
