import { DAY, MINUTE } from '@app/service';
import { expect, test } from 'vitest';
import { chargeCall, startFake } from '../../../../../test/support/stripe.js';
import { sign } from '../../../../../tools/fake-stripe/events.js';

async function startSweeping() {
  const started = await startFake();
  const { stripe, fake } = started;
  let cursor;
  async function page() {
    const read = await stripe.listEvents(cursor);
    cursor = read.cursor;
    return { ids: read.hints.map(({ objectId }) => objectId), hasMore: read.hasMore };
  }
  async function sweep() {
    const { ids, hasMore } = await page();
    return hasMore ? [...ids, ...(await sweep())] : ids;
  }
  const money = { amount: 100, currency: 'eur', metadata: { effect_reference: 'charge:1' } };
  const happen = (length) =>
    Array.from({ length }, () => fake.account.cancel(fake.account.create(money)).id);
  return { ...started, page, sweep, happen };
}

test('a sweep misses no event, however many come while it turns the pages', async () => {
  const { control, page, sweep, happen } = await startSweeping();
  const made = happen(250);
  const { ids: seen } = await page();
  made.push(...happen(120));
  await control({ clockAheadMs: 10 * MINUTE });
  seen.push(...(await sweep()), ...(await sweep()));
  expect(new Set(seen)).toEqual(new Set(made));
  expect(await sweep()).toEqual([]);
});

test('a sweep finds an event that is listed after a newer one', async () => {
  const { control, sweep, happen } = await startSweeping();
  await control({ eventLagMs: 40_000 });
  const [late] = happen(1);
  await control({ eventLagMs: 0, clockAheadMs: 20_000 });
  const newer = happen(1);
  expect(await sweep()).toEqual(newer);
  await control({ clockAheadMs: 41_000 });
  expect(await sweep()).toContain(late);
});

test('a sweep goes on when Stripe has dropped the event that it stopped at', async () => {
  const { control, page, sweep, happen } = await startSweeping();
  happen(150);
  await page();
  await control({ clockAheadMs: 31 * DAY });
  const recent = happen(2);
  expect(await sweep()).toEqual(recent.reverse());
});

test('a webhook is a hint only if it is signed, recent, and of a type that matters', async () => {
  const { stripe, fake } = await startFake();
  const call = chargeCall();
  const { receipt } = await stripe.send(call);
  const [succeeded, created] = fake.events.list(undefined, 0, undefined);
  const read = (event, secret = fake.events.secret, time = Date.now()) => {
    const body = JSON.stringify(event);
    return stripe.readWebhook(Buffer.from(body), { 'stripe-signature': sign(body, secret, time) });
  };
  expect(read(succeeded)).toEqual([
    { eventId: succeeded.id, reference: call.reference, objectId: receipt.id, succeeded: true },
  ]);
  expect(read(created)).toEqual([]);
  expect(read({ ...succeeded, data: { object: { id: 'pi_1', metadata: {} } } })).toEqual([
    { eventId: succeeded.id, objectId: 'pi_1', succeeded: false },
  ]);
  expect(() => read(succeeded, 'whsec_other')).toThrow('Stripe-Signature');
  expect(() => read(succeeded, undefined, Date.now() - 301_000)).toThrow('Stripe-Signature');
});
