import { nextAction, ORDER_STATUSES, PAYMENT_STATUSES } from '@app/contracts';
import { timestamp } from '@app/service';
import { z } from 'zod';

const Order = z.object({
  id: z.string(),
  operationId: z.string(),
  status: z.enum(ORDER_STATUSES),
  total: z.int(),
  currency: z.string(),
  customerId: z.string(),
  paymentMethod: z.string(),
  createdAt: timestamp,
});

const OutboxRow = z.looseObject({
  eventId: z.string(),
  eventType: z.string(),
  operationId: z.string(),
  createdAt: timestamp,
});

const Publication = z.object({
  topic: z.string(),
  partition: z.int(),
  offset: z.int(),
  type: z.string().nullable(),
  eventId: z.string().nullable(),
  operationId: z.string().nullable(),
  time: timestamp,
});
export type Publication = z.output<typeof Publication>;

const Progress = z.object({
  group: z.string(),
  topic: z.string(),
  partition: z.int(),
  committed: z.int().meta({ description: 'The next offset that the group will read' }),
  end: z.int(),
  passed: z.boolean().meta({ description: "It has committed past all of this order's records" }),
  complete: z.boolean().meta({ description: 'False if the partition was too long to search' }),
});
export type Progress = z.output<typeof Progress>;

const Claim = z.looseObject({
  operationId: z.string(),
  scope: z.string(),
  fingerprint: z.string(),
  result: z.unknown(),
  appliedAt: timestamp,
});
export type Claim = z.output<typeof Claim>;

const Payment = z.looseObject({
  id: z.string(),
  status: z.enum(PAYMENT_STATUSES),
  attempts: z.array(
    z.looseObject({
      kind: z.string(),
      key: z.string(),
      at: timestamp,
      calls: z.array(z.string()),
      outcome: z.string(),
      detail: z.string().optional(),
    }),
  ),
  resolutions: z.array(z.looseObject({ action: z.string(), reason: z.string() })),
});
export type Payment = z.output<typeof Payment>;

export const Letter = z.looseObject({
  id: z.string(),
  status: z.string(),
  reason: z.string(),
  error: z.string(),
  operationId: z.string().nullable(),
  key: z.string().nullable(),
  preview: z.string().nullable(),
  note: z.string().nullable(),
  occurrence: z.record(z.string(), z.union([z.string(), z.number()])),
});
export type Letter = z.output<typeof Letter>;

const Movement = z.object({ id: z.string(), amount: z.int(), currency: z.string() });

/** The five states of one order, which move independently. */
export const Trace = z.object({
  orderId: z.string(),
  intent: z.object({ order: Order, outbox: z.array(OutboxRow) }),
  publications: z.array(Publication),
  progress: z.array(Progress),
  sink: z.object({
    inbox: Claim.nullable(),
    deadLetters: z.array(Letter),
    payment: Payment.nullable(),
    balance: z
      .object({ invoiced: z.number(), paid: z.number() })
      .nullable()
      .meta({ description: "Over all of the customer's orders in this currency" }),
    charges: z.array(Movement),
    refunds: z.array(Movement),
  }),
  caller: z.object({
    status: z.enum(ORDER_STATUSES),
    nextAction: nextAction.nullable(),
    declineReason: z.string().nullable(),
  }),
  unavailable: z
    .record(z.string(), z.string())
    .meta({ description: 'The sources that did not answer, and why. Their parts are left empty' }),
});
export type Trace = z.output<typeof Trace>;
