import type { Schema } from '@app/database';
import { effectsSchema } from '@app/effects';
import { inboxSchema } from '@app/inbox';
import { kafkaSchema } from '@app/kafka';
import { outboxSchema } from '@app/outbox';
import { LedgerEntry } from './ledger/ledger-entry.entity.js';
import * as migrations from './migrations/index.js';
import { Payment } from './payments/payment.entity.js';

export const schemas: Schema[] = [
  outboxSchema,
  inboxSchema,
  kafkaSchema,
  effectsSchema,
  { entities: [Payment, LedgerEntry], migrations: Object.values(migrations) },
];
