import type { FastifyInstance } from 'fastify';
import { z } from 'zod';
import { DEFAULTS, Settings } from './behaviour.js';
import type { FakeStripe } from './fake-stripe.js';
import { Refusal, type Intent, type Refund } from './objects.js';

const ByReference = z.strictObject({ reference: z.string() });
const Settlement = ByReference.extend({
  kind: z.enum(['charge', 'refund']),
  outcome: z.enum(['succeeded', 'failed']),
  webhook: z.boolean().default(true),
});
const LedgerQuery = z.strictObject({
  reference: z.string().optional(),
  cursor: z.string().default(''),
  limit: z.coerce.number().int().min(1).max(10_000).default(10_000),
});

/** The mock provider's control routes, so that the audit and the chaos run judge both alike. */
export function addControl(server: FastifyInstance, fake: FakeStripe): void {
  const { account, behaviour, events, keys } = fake;
  const referenceOf = (body: unknown): string => ByReference.parse(body).reference;

  server.get('/control', () => behaviour.settings);
  server.put('/control', ({ body }) => {
    const changes = Settings.partial().parse(body);
    return (behaviour.settings = Settings.parse({ ...behaviour.settings, ...changes }));
  });
  server.delete('/control', () => (behaviour.settings = DEFAULTS));
  server.post('/control/repair-gateway', () => ({ repaired: behaviour.repairGateway() }));
  server.post('/control/expire-keys', ({ body }) => ({ expired: keys.expire(referenceOf(body)) }));
  server.post('/control/resend-events', async ({ body }) => ({
    resent: await events.resend(referenceOf(body)),
  }));

  server.post('/control/settle', ({ body }) => {
    const settlement = Settlement.parse(body);
    events.silent = !settlement.webhook;
    try {
      settle(fake, settlement);
      return settlement;
    } finally {
      events.silent = false;
    }
  });

  server.get('/control/ledger', ({ query }) => {
    const { reference, cursor, limit } = LedgerQuery.parse(query);
    const all = [...account.intents.values(), ...account.refunds.values()]
      .filter(({ status }) => status === 'succeeded')
      .map(toMovement)
      .filter((each) => each.id > cursor && (!reference || each.reference === reference))
      .sort((a, b) => (a.id < b.id ? -1 : 1));
    const page = all.slice(0, limit);
    return {
      charges: page.filter(({ kind }) => kind === 'charge'),
      refunds: page.filter(({ kind }) => kind === 'refund'),
      nextCursor: all.length > limit ? page.at(-1)!.id : null,
    };
  });
}

/** Ends what is open, or fails a refund that had succeeded, or rolls forward what a 500 left. */
function settle(fake: FakeStripe, { reference, kind, outcome }: z.output<typeof Settlement>): void {
  const { account, unfinished } = fake;
  const find = <Item extends Intent | Refund>(
    items: Map<string, Item>,
    ...statuses: Item['status'][]
  ): Item | undefined =>
    [...items.values()].findLast(
      ({ metadata, status }) => metadata.order_id === reference && statuses.includes(status),
    );

  if (kind === 'charge') {
    const intent = find(account.intents, 'processing', 'requires_action');
    if (intent) return account.advance(intent, outcome);
  } else {
    const refund =
      find(account.refunds, 'pending') ??
      (outcome === 'failed' && find(account.refunds, 'succeeded'));
    if (refund) return account.endRefund(refund, outcome);
  }
  const rollForward = unfinished.get(`${kind} ${reference}`);
  if (!rollForward) throw new Refusal(409, `${reference} has no ${kind} to settle`);
  unfinished.delete(`${kind} ${reference}`);
  if (outcome === 'succeeded') rollForward();
}

interface Movement {
  id: string;
  kind: 'charge' | 'refund';
  amount: number;
  currency: string;
  reference: string | undefined;
  chargeId: string | null;
  createdAt: string;
}

function toMovement(object: Intent | Refund): Movement {
  const isRefund = object.object === 'refund';
  return {
    id: object.id,
    kind: isRefund ? 'refund' : 'charge',
    amount: object.amount,
    currency: object.currency.toUpperCase(),
    reference: object.metadata.order_id,
    chargeId: isRefund ? object.payment_intent : null,
    createdAt: new Date(object.created * 1000).toISOString(),
  };
}
