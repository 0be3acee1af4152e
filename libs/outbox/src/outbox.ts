import type { Transaction } from '@app/database';
import { operationId, type EventType, type Operation } from '@app/events';
import { explain, text, validTraceparent } from '@app/service';
import { Injectable } from '@nestjs/common';
import { uuidv7 } from 'uuidv7';
import { z } from 'zod';
import { OutboxEvent } from './outbox.schema.js';

/** Well under Kafka's 1 MiB. A larger record would fail the connector, and again at each restart. */
const MAX_PAYLOAD_BYTES = 256 * 1024;

const Publishable = z.object({
  key: text(255),
  operation: z.object({ id: operationId, time: z.date().min(0).max(Date.UTC(9999, 0)) }),
  payloadBytes: z.number().max(MAX_PAYLOAD_BYTES),
});

export interface NewEvent<Payload> {
  type: EventType<Payload>;
  operation: Operation;
  payload: NoInfer<Payload>;
}

@Injectable()
export class Outbox {
  /** Debezium publishes the event if, and only if, `tx` commits. */
  add<Payload>(tx: Transaction, { type, operation, payload }: NewEvent<Payload>): void {
    const refuse = (error: z.ZodError): Error =>
      new Error(`Cannot publish ${type.type}: ${explain(error.issues)}`);
    const parsed = type.schema.safeParse(payload);
    if (!parsed.success) throw refuse(parsed.error);
    const key = type.key(parsed.data);
    const payloadBytes = Buffer.byteLength(JSON.stringify(parsed.data));
    const { error } = Publishable.safeParse({ key, operation, payloadBytes });
    if (error) throw refuse(error);

    tx.insertLater(OutboxEvent, {
      eventId: uuidv7(),
      aggregateType: type.aggregate,
      aggregateId: key,
      eventType: type.type,
      payload: parsed.data,
      operationId: operation.id,
      operationTime: operation.time,
      traceparent: validTraceparent(operation.traceparent) ?? null,
    });
  }
}
