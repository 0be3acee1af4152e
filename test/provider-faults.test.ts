import { expect, test } from 'vitest';
import { expectCleanAudit, expectPaidOnce, paymentOf, place, placeMany } from './support/orders.js';
import {
  billing,
  control,
  metric,
  pipeline,
  provider,
  sql,
  stack,
  unique,
  until,
} from './support/system.js';

const attempts = (outcome = '') => metric(billing, `effect_attempts_total{outcome="${outcome}`);
const heldBack = { status: 503, down: expect.objectContaining({ effects: expect.anything() }) };

test('a provider that is down gets probes, not a storm, and the backlog drains when it returns', async () => {
  await stack.kill('provider');
  const [customerId, before] = [unique('cus'), await attempts()];
  const accepted = await placeMany(600, { customerId });
  await until(() => pipeline(billing), heldBack);
  // At most one full set of attempts was running when billing noticed. The rest are probes.
  const noticed = await attempts();
  await until(async () => (await attempts()) >= noticed + 2, true);
  expect((await attempts()) - before).toBeLessThan(256 + 40);

  await stack.start('provider');
  await expectCleanAudit(customerId, accepted);
});

test('a rate limit is waited out, as Retry-After asks', async () => {
  await control({ rateLimitPerSecond: 60 });
  const [customerId, before] = [unique('cus'), await attempts('unavailable')];
  await expectCleanAudit(customerId, await placeMany(100, { customerId }));
  const refused = (await attempts('unavailable')) - before;
  expect(refused).toBeGreaterThan(0);
  expect(refused).toBeLessThan(300);
});

test('a slow provider is given a bounded number of calls at once', async () => {
  await control({ latencyMs: 1000 });
  const customerId = unique('cus');
  const accepted = await placeMany(600, { customerId });
  const leased = `SELECT count(*) FILTER (WHERE version = 1)::int AS running, count(*)::int AS open
    FROM external_effects WHERE due_at IS NOT NULL AND request->>'customerId' = $1`;
  let most = 0;
  await until(async () => {
    const [{ running, open }] = await sql('billing', leased, [customerId]);
    most = Math.max(most, running);
    return most > 0 && open;
  }, 0);
  expect(most).toBeGreaterThan(100);
  expect(most).toBeLessThanOrEqual(256);
  await expectCleanAudit(customerId, accepted);
});

test('one payment that hangs holds up no other', async () => {
  const hanging = await place({ paymentMethod: 'pm_slow' });
  await expectPaidOnce(...(await placeMany(12)));
  expect((await provider.get(`/control/ledger?reference=${hanging.id}`)).charges).toEqual([]);
  expect(['pending', 'unknown']).toContain((await paymentOf(hanging)).status);
});
