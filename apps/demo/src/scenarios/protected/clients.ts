import type { OrderView, Reply } from '@app/audit';
import { randomUUID } from 'node:crypto';
import { twoBooks } from '../../system/system.js';
import { until } from '../../system/until.js';
import { short } from '../recording.js';
import type { Scenario } from '../scenario.js';
import {
  accepted,
  ends,
  paid,
  checkLedgers,
  consumed,
  place,
  placeAndPay,
  published,
  where,
} from './steps.js';

export const happyPath: Scenario = {
  name: 'happy-path',
  title: 'Nothing goes wrong',
  summary: 'One order passes through the outbox, Debezium, the inbox and the provider, and back.',
  async play(run) {
    const order = await place(run);
    const [publication] = await published(run, order);
    run.step(`Debezium publishes it to ${where(publication!)}`, publication);
    const inbox = await until('the inbox', async () => (await run.tracer.inBilling(order)).inbox);
    run.step(`The inbox holds its operation, with fingerprint ${short(inbox.fingerprint)}`, inbox);
    await ends(run, 'paid', order);
    await checkLedgers(run, [order]);
    return 'One order, one charge';
  },
};

export const clientRetry: Scenario = {
  name: 'client-retry',
  title: 'The client retries',
  summary: 'Five copies of a request race. The key is claimed by an insert, so only one can win.',
  async play(run) {
    const request = { key: randomUUID(), body: twoBooks(run.customerId) };
    const send = (): Promise<Reply<OrderView>> =>
      run.system.orders.send('POST', '/orders', request);
    run.step(`Five requests leave at once, all with Idempotency-Key ${short(request.key)}`);
    const replies = await Promise.all(Array.from({ length: 5 }, send));
    const order = accepted(run, replies[0]!.body);
    const replays = replies.filter(({ headers }) => headers['idempotent-replayed']).length;
    run.step(
      `The replies are ${replies.map(({ status }) => status).join(', ')}, and ${replays} are marked as replays`,
    );
    await paid(run, order);
    const late = await send();
    run.step(`A sixth, sent now, gets ${late.status} and order ${short(late.body.id)} again`);
    run.check(
      'Order IDs in the replies',
      new Set([...replies, late].map(({ body }) => body.id)).size,
      1,
    );
    await checkLedgers(run, [order]);
    return 'Six requests, one order, one charge';
  },
};

export const keyReused: Scenario = {
  name: 'key-reused',
  title: 'A key is reused',
  summary: 'The same key comes with another request. That is a bug in the client, and it is told.',
  async play(run) {
    const key = randomUUID();
    const order = await place(run, 'pm_ok', key);
    const body = {
      ...twoBooks(run.customerId),
      items: [{ sku: 'piano', quantity: 1, unitPrice: 900_000 }],
    };
    const reply = await run.system.orders.send('POST', '/orders', { key, body });
    run.step(`An order for a piano, under the same key, is answered ${reply.status}`, reply.body);
    await paid(run, order);
    run.check('Second reply', reply.status, 422);
    await checkLedgers(run, [order]);
    return 'Refused, and the first order stands';
  },
};

export const cancelAndRefund: Scenario = {
  name: 'cancel-and-refund',
  title: 'Cancelled twice',
  summary: "Two cancellations, under different keys. The refund's key comes from the charge.",
  async play(run) {
    const order = await placeAndPay(run);
    const cancel = (): Promise<unknown> =>
      run.system.orders.post(`/orders/${order.id}/cancel`, undefined, randomUUID());
    run.step(
      'Two cancellations are accepted at once, each under a key of its own',
      await Promise.all([cancel(), cancel()]),
    );
    await ends(run, 'cancelled', order);
    await consumed(run, (await published(run, order, 2)).at(-1)!);
    await checkLedgers(run, [order], 'cancelled');
    return 'Two cancellations, one refund';
  },
};
