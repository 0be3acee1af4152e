import { describe, expect, test } from 'vitest';
import { billing, healthy, orders, provider, stack } from '../../../test/support/system.js';
import { apiOf } from '../../../tools/stack/clients.js';
import { CATALOGUE } from '../src/scenarios/catalogue.js';

const demo: any = apiOf(stack, 'demo', 150_000);

/** `ROUNDS=2` runs them all twice on one stack. */
const rounds = Array.from({ length: Number(process.env.ROUNDS ?? 1) }, (_, index) => index + 1);

const leftBehind = () =>
  Promise.all([
    orders.get('/ops/dead-letters/counts'),
    billing.get('/ops/dead-letters/counts'),
    billing.get('/ops/crash-points'),
    provider.get('/control'),
  ]);

describe.for(rounds)('round %i', () => {
  const reports: any[] = [];
  let before;

  test('the scenarios are listed, each naive twin beside its protected one', async () => {
    await healthy();
    before = await leftBehind();
    const { items } = await demo.get('/scenarios');
    expect(items.map(({ name }) => name)).toEqual(CATALOGUE.map(({ name }) => name));
    expect(items).toContainEqual(
      expect.objectContaining({ name: 'naive-retry', kind: 'naive', twin: 'reply-lost' }),
    );
  });

  // All at once: it is for the demo to keep those that would disturb each other apart.
  const inTurn = CATALOGUE.toSorted((a, b) => Number(!!a.alone) - Number(!!b.alone));
  test.concurrent.for(inTurn.map(({ name }) => name))('%s goes as described', async (name) => {
    const report = await demo.post(`/scenarios/${name}`);
    reports.push(report);
    expect(report.ok, JSON.stringify(report, null, 2)).toBe(true);
    expect(report.steps.length).toBeGreaterThan(1);
    expect(report.checks.length).toBeGreaterThan(0);
  });

  test('the audit agrees with each verdict', async () => {
    expect(reports).toHaveLength(CATALOGUE.length);
    for (const { customerId, orderIds } of reports) {
      const audit = await demo.get(`/audit?customerId=${customerId}`);
      expect(audit).toMatchObject({ ok: true, orders: orderIds.length, pending: 0 });
    }
  });

  test('they put back all that they changed', async () => {
    await healthy();
    expect(await leftBehind()).toEqual(before);
  });
});
