import type { Transaction } from '@app/database';
import { defineEvent, type Operation } from '@app/events';
import type { Outbox } from '@app/outbox';
import { expectTypeOf } from 'vitest';
import { z } from 'zod';
import { Inbox, upgradeFrom } from './inbox.decorator.js';

// Nothing runs this file. `npm run typecheck` checks it.

const V1 = defineEvent({
  type: 'tip.given',
  aggregate: 'tips',
  schema: z.object({ id: z.string(), day: z.string() }),
  key: ({ id }) => id,
});
const V2 = defineEvent({
  type: 'tip.given.v2',
  aggregate: 'tips',
  schema: z.object({
    id: z.string(),
    currency: z.string().default('EUR'),
    at: z.string().transform((text) => new Date(text)),
  }),
  key: ({ id }) => id,
});
type Tip = { id: string; currency: string; at: Date };

/** A producer gives the schema's input. */
export function produce(outbox: Outbox, tx: Transaction, operation: Operation): void {
  outbox.add(tx, { type: V2, operation, payload: { id: '1', at: '2027-01-02' } });
  // @ts-expect-error A Date is the transform's output.
  outbox.add(tx, { type: V2, operation, payload: { id: '1', at: new Date() } });
}

/** A handler gets the output of the main version's schema. */
export class Handlers {
  @Inbox(V2, {
    scope: 'right',
    intent: (tip) => expectTypeOf(tip).toEqualTypeOf<Tip>(),
    versions: [upgradeFrom(V1, ({ id, day }) => ({ id, currency: 'EUR', at: new Date(day) }))],
  })
  right(_tip: Tip): void {}

  // @ts-expect-error The handler takes the input.
  @Inbox(V2, { scope: 'input', intent: () => 1 })
  input(_tip: { at: string }): void {}

  // @ts-expect-error The upgrade leaves out a field.
  @Inbox(V2, { scope: 'partial', intent: () => 1, versions: [upgradeFrom(V1, (old) => old)] })
  partial(_tip: Tip): void {}
}
