import type { Transaction } from '@app/database';
import { operationId, text, type EventType, type Operation } from '@app/events';
import { explain, validTraceparent } from '@app/service';
import { Injectable } from '@nestjs/common';
import { uuidv7 } from 'uuidv7';
import { z } from 'zod';
import { OutboxEvent } from './outbox-event.entity.js';
import { toPublish } from './payload.js';

/** Well under Kafka's 1 MiB. A larger record would fail the connector, and again at each restart. */
const MAX_PAYLOAD_BYTES = 256 * 1024;

const time = z.date().min(0).max(Date.UTC(9999, 0));
const Publishable = z.object({
  key: text(255),
  operation: z.object({ id: operationId, time }),
  notBefore: time.optional(),
  payloadBytes: z.number().max(MAX_PAYLOAD_BYTES),
});

export interface NewEvent<Payload, Input = Payload> {
  type: EventType<Payload, Input>;
  operation: Operation;
  payload: NoInfer<Input>;
  /** It is published at once, and each consumer keeps it until this time. */
  notBefore?: Date;
}

@Injectable()
export class Outbox {
  /** Debezium publishes the event if, and only if, `tx` commits. */
  add<Payload, Input>(tx: Transaction, event: NewEvent<Payload, Input>): void {
    const { type, operation, notBefore } = event;
    const refuse = (error: z.ZodError): Error =>
      new Error(`Cannot publish ${type.type}: ${explain(error.issues)}`);
    const parsed = type.schema.safeParse(event.payload);
    if (!parsed.success) throw refuse(parsed.error);
    const key = type.key(parsed.data);
    const payload = toPublish(type, event.payload, parsed.data);
    const payloadBytes = Buffer.byteLength(JSON.stringify(payload));
    const checked = Publishable.safeParse({ key, operation, notBefore, payloadBytes });
    if (!checked.success) throw refuse(checked.error);

    tx.insertLater(OutboxEvent, {
      eventId: uuidv7(),
      aggregateType: type.aggregate,
      aggregateId: key,
      eventType: type.type,
      payload,
      operationId: checked.data.operation.id,
      operationTime: operation.time,
      notBefore: notBefore ?? null,
      origin: tx.origin ?? null,
      traceparent: validTraceparent(operation.traceparent) ?? null,
    });
  }
}
