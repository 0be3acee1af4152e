import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { z } from 'zod';
import type { FakeStripe } from './fake-stripe.js';
import { missing, Refusal, view, type Base } from './objects.js';

// As at Stripe, a parameter that a route does not know is refused.
const text = z.string().optional();
const list = z.record(z.string(), z.string()).optional();
const metadata = z.record(z.string().max(40), z.string().max(500)).default({});
const limit = z.coerce.number().int().min(1).max(100).default(10);
const Read = z.strictObject({ expand: list });
const Create = Read.extend({
  amount: z.coerce.number().int(),
  currency: z.string(),
  payment_method: text,
  customer: text,
  confirm: z.stringbool().optional(),
  automatic_payment_methods: z
    .strictObject({ enabled: z.literal('true'), allow_redirects: z.enum(['always', 'never']) })
    .optional(),
  metadata,
});
const Confirm = Read.extend({ payment_method: text, use_stripe_sdk: text });
const Cancel = Read.extend({
  cancellation_reason: z
    .enum(['abandoned', 'duplicate', 'fraudulent', 'requested_by_customer'])
    .optional(),
});
const Search = z.strictObject({ query: z.string(), limit, page: text });
const NewRefund = z.strictObject({ payment_intent: z.string(), metadata });
const Refunds = z.strictObject({ payment_intent: z.string(), limit, starting_after: text });
const EventList = z.strictObject({
  types: list,
  created: z.strictObject({ gte: z.coerce.number().int() }).optional(),
  limit,
  starting_after: text,
});

type Request = FastifyRequest<{ Params: { id: string } }>;

/** A request that changes something. */
interface Change {
  order: string | undefined;
  /** The payment method, if the request names or confirms one. */
  method?: string | null | undefined;
  /** Whether it can move money. After a 500 that did nothing, `settle` can roll it forward. */
  moves?: 'charge' | 'refund' | undefined;
  run(declines: boolean): object;
  rollForward?(): void;
}

/** The routes of Stripe's API that a client of PaymentIntents and refunds needs. */
export function addApi(server: FastifyInstance, fake: FakeStripe): void {
  const { account, behaviour, events, keys } = fake;

  const read = <Query>(
    path: string,
    schema: z.ZodType<Query>,
    answer: (query: Query, id: string) => object,
  ): void =>
    void server.get(path, async (request: Request) => {
      behaviour.admit(request.url);
      return answer(parse(schema, request.url.split('?')[1]), request.params.id);
    });

  const write = <Body>(
    path: string,
    schema: z.ZodType<Body>,
    plan: (body: Body, id: string) => Change,
  ): void =>
    void server.post(path, async (request: Request, reply) => {
      const planned = behaviour.admit(request.url);
      const body = parse(schema, request.body as string | undefined);
      const change = plan(body, request.params.id);
      const { order, method, moves } = change;
      if (behaviour.isBroken(order, method)) return badGateway(reply);
      const fault = planned ?? behaviour.requestFault(order, moves && method);
      if (fault === 'requestLost') return hangUp(reply);

      const key = request.headers['idempotency-key'] as string | undefined;
      const use = { request: JSON.stringify([request.url, body]), order };
      const { status, ...result } = await keys.use(key, use, fault, () => {
        if (fault !== 'errorNoCharge') return change.run(fault === 'declined');
        if (moves) fake.unfinished.set(`${moves} ${order}`, () => change.rollForward?.());
        return {};
      });
      if (fault === 'replyLost') return hangUp(reply);
      if (fault === 'badGateway') return badGateway(reply);
      if (result.replayed) reply.header('idempotent-replayed', 'true');
      if (status === 500) reply.header('stripe-should-retry', 'false');
      return reply.status(status).send(result.body);
    });

  write('/v1/payment_intents', Create, (body) => ({
    order: body.metadata.order_id,
    method: body.payment_method,
    moves: body.confirm ? 'charge' : undefined,
    run(declines) {
      const intent = account.create(body);
      return view(
        body.confirm ? account.confirm(intent, undefined, declines) : intent,
        body.expand,
      );
    },
    rollForward: () => account.advance(account.create(body), 'succeeded'),
  }));

  write('/v1/payment_intents/:id/confirm', Confirm, ({ payment_method, expand }, id) => {
    const intent = account.intent(id);
    return {
      order: intent.metadata.order_id,
      method: intent.payment_method,
      moves: 'charge',
      run: (declines) => view(account.confirm(intent, payment_method, declines), expand),
      // Even if it has been cancelled since. Stripe rules that out, and this is the worse case.
      rollForward: () => account.advance(intent, 'succeeded'),
    };
  });

  write('/v1/payment_intents/:id/cancel', Cancel, ({ cancellation_reason, expand }, id) => ({
    order: account.intent(id).metadata.order_id,
    run: () => view(account.cancel(account.intent(id), cancellation_reason), expand),
  }));

  write('/v1/refunds', NewRefund, ({ payment_intent, metadata }) => {
    const refund = (fails?: boolean): object =>
      view(account.refund(account.intent(payment_intent, 400), metadata, fails));
    return { order: metadata.order_id, moves: 'refund', run: refund, rollForward: refund };
  });

  read('/v1/payment_intents/search', Search, ({ query, limit, page }) => {
    const quoted = /^metadata\['order_id'\]:'((?:[^'\\]|\\.)*)'$/s.exec(query)?.[1];
    if (quoted === undefined) throw new Refusal(400, 'The query cannot be parsed.');
    const order = quoted.replace(/\\(.)/gs, '$1');
    if (behaviour.isBroken(order)) throw new Refusal(502, 'Bad gateway');
    const { data, has_more } = pageOf(account.search(order), limit, page);
    const next_page = has_more ? data.at(-1)!.id : null;
    return { object: 'search_result', data: data.map((each) => view(each)), has_more, next_page };
  });

  read('/v1/payment_intents/:id', Read, ({ expand }, id) => view(account.intent(id), expand));

  read('/v1/refunds/:id', Read, (_, id) => account.refunds.get(id) ?? missing('refund', id));

  read('/v1/refunds', Refunds, ({ payment_intent, limit, starting_after }) =>
    pageOf(account.refundsOf(account.intent(payment_intent, 400)), limit, starting_after),
  );

  read('/v1/events', EventList, ({ types, created, limit, starting_after }) =>
    pageOf(events.list(types && Object.values(types), created?.gte ?? 0, starting_after), limit),
  );
}

/** Reads a form, whose names may have one level of brackets. */
function parse<Params>(schema: z.ZodType<Params>, form = ''): Params {
  const params = new Map<string, string | object>();
  for (const [name, value] of new URLSearchParams(form)) {
    const [, outer = name, inner] = /^(\w+)\[(\w+)\]$/.exec(name) ?? [];
    params.set(outer, inner ? { ...(params.get(outer) as object), [inner]: value } : value);
  }
  return schema.parse(Object.fromEntries(params));
}

function pageOf<Item extends Base>(
  items: Item[],
  limit: number,
  after?: string,
): { object: 'list'; data: Item[]; has_more: boolean } {
  const start = after ? items.findIndex(({ id }) => id === after) + 1 : 0;
  const end = start + limit;
  return { object: 'list', data: items.slice(start, end), has_more: items.length > end };
}

function hangUp(reply: FastifyReply): void {
  reply.hijack().raw.destroy();
}

function badGateway(reply: FastifyReply): FastifyReply {
  return reply.status(502).type('text/html').send('<h1>Bad Gateway</h1>');
}
