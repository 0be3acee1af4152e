import type { Schema } from '@app/database';
import { inboxSchema } from '@app/inbox';
import { kafkaSchema } from '@app/kafka';
import { outboxSchema } from '@app/outbox';
import * as migrations from './migrations/index.js';
import { Order } from './orders/order.entity.js';

export const schemas: Schema[] = [
  outboxSchema,
  inboxSchema,
  kafkaSchema,
  { entities: [Order], migrations: Object.values(migrations) },
];
