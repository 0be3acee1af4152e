import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { foreignOrder, lettersOf, parked, placed, publish } from '../../../test/support/events.js';
import {
  ledgerOf,
  paymentBecomes,
  paymentOf,
  placeMany,
  resolveReview,
} from '../../../test/support/orders.js';
import {
  billing,
  connector,
  healthy,
  orders,
  provider,
  sql,
  stack,
  unique,
  until,
} from '../../../test/support/system.js';
import { apiOf } from '../../../tools/stack/clients.js';
import { button, executablePath, page, press, shows, smallestText, useConsole } from './browser.js';

const demo: any = apiOf(stack, 'demo');
const state = () => demo.get('/console/state');

const CALLER = '#states > li:last-child strong';

const rowOf = ({ customerId }) => page.locator('#reviews li', { hasText: customerId });

const ordersOf = (customerId) => orders.all(`/orders?customerId=${encodeURIComponent(customerId)}`);

async function placeOrder(customerId, paymentMethod) {
  await page.getByRole('textbox', { name: 'Customer' }).fill(customerId);
  await page.getByLabel('The provider').selectOption(paymentMethod);
  await press('Place order');
  await shows('#states', customerId);
  return (await ordersOf(customerId))[0];
}

describe.skipIf(!executablePath)('the console, in Chromium (on the PATH, or set CHROMIUM)', () => {
  beforeAll(() => healthy());
  useConsole(stack.url('demo'));

  describe('an order', () => {
    test("is followed to its refund, with its balance, and its customer's name as text", async () => {
      const order = await placeOrder(unique('<img src=x><b>Ada</b>'), 'pm_ok');
      await shows(CALLER, 'paid');
      await shows('#states', /invoiced €25.00\s+paid €25.00/);
      expect(await page.locator('#states img').count()).toBe(0);
      await press('Cancel order');
      await shows('#states', '1 charge, 1 refund');
      await shows('#states', /charge under key[^]*succeeded\s+refund under key[^]*succeeded/);
      await shows(CALLER, 'cancelled');
      await shows('#states', /invoiced €0.00\s+paid €0.00/);
      expect((await ledgerOf(order)).refunds).toHaveLength(1);
    });

    test('is placed once by a double click, and the page says so', async () => {
      const customerId = unique('cus');
      await page.getByRole('textbox', { name: 'Customer' }).fill(customerId);
      await button('Place order').dblclick();
      await shows('#notice', 'That click was a replay');
      expect(await ordersOf(customerId)).toHaveLength(1);
    });

    test('that the bank refuses shows the reason, and is not green', async () => {
      await placeOrder(unique('cus'), 'pm_pending');
      await shows('#states', 'payment processing');
      await press('Fail charge');
      await shows('#states > li:last-child', /declined\s+The bank refused/);
      await until(() => page.locator('#states > li:nth-child(n + 4).bad').count(), 2);
    });

    test.for([
      ['pm_pending', /payment processing/, 'Complete charge'],
      ['pm_requires_action', /payment requires_action[^]*nextAction authenticate/, 'Authenticate'],
    ])('with %s waits, and is paid when the presenter acts', async ([method, waiting, action]) => {
      const order = await placeOrder(unique('cus'), method);
      await shows('#states', waiting);
      await press(action);
      await shows(CALLER, 'paid');
      expect((await ledgerOf(order)).charges).toHaveLength(1);
    });

    test('whose refund fails is owed again, until the desk approves another', async () => {
      const order = await placeOrder(unique('cus'), 'pm_ok');
      await shows(CALLER, 'paid');
      await press('Cancel order');
      await press('Fail refund');
      await shows('#states', /payment needs_review[^]*paid €25.00/);
      await shows(rowOf(order), 'refund of order');
      await press('Approve', rowOf(order));
      await shows('#states', /1 charge, 1 refund[^]*payment refunded[^]*paid €0.00/);
    });

    test('has a link, and a link to no order says so', async () => {
      const order = await placeOrder(unique('cus'), 'pm_ok');
      await page.goto(
        await page.getByRole('link', { name: 'Link to it' }).evaluate((link) => link.href),
      );
      await shows('#states', order.customerId);
      await page.goto(`${stack.url('demo')}/?order=${foreignOrder().id}`);
      await shows('#states + .outage', 'No such order');
    });
  });

  describe('a scenario', () => {
    test('runs beside its naive twin, and both verdicts and its order outlast a reload', async () => {
      await press('The reply is lost');
      await press('Run both');
      async function expectBothVerdicts() {
        await shows('.naive .verdict', 'Damage: The customer is charged twice');
        await shows('.protected .verdict', 'Held: No reply, one charge');
        await shows('#states', (await demo.get('/scenarios/reply-lost')).customerId);
      }
      await expectBothVerdicts();
      await page.reload();
      await expectBothVerdicts();
      await press('Copy', page.locator('article.protected'));
      await until(
        () => page.evaluate('navigator.clipboard.readText()'),
        `curl -X POST ${stack.url('demo')}/scenarios/reply-lost`,
      );
    });

    test('cannot be spoilt from the console while it runs', async () => {
      // Billing cannot commit its payment for as long as this test needs.
      const release = () => billing.expect('DELETE', '/ops/crash-points');
      onTestFinished(release);
      await billing.post('/ops/crash-points', {
        point: 'before-commit',
        match: 'pm_ok',
        action: 'throw',
      });
      await press('Nothing goes wrong');
      await press('Run');
      await shows(CALLER, 'pending');
      for (const name of ['Cancel order', 'Provider down']) {
        await press(name);
        await shows('#notice:not([hidden])', '“Nothing goes wrong” is running');
      }
      await release();
      await shows('.protected .verdict', 'Held');
    });
  });

  describe('the desk', () => {
    test('takes one decision for two clicks on one spot, and confirms it', async () => {
      const three = await placeMany(3, { paymentMethod: 'pm_error_no_charge' });
      const payments = await Promise.all(three.map((each) => paymentBecomes(each, 'needs_review')));
      onTestFinished(async () => {
        for (const payment of payments) await resolveReview(payment, 'give_up');
      });
      for (const order of three) await rowOf(order).waitFor();
      const row = page
        .locator('#reviews li')
        .filter({ hasText: new RegExp(three.map((each) => each.customerId).join('|')) })
        .first();
      await page.setViewportSize({ width: 1280, height: 3000 }); // No scrolling makes up for a shift.
      const spot = await button('Give up', row).boundingBox();
      const click = () => page.mouse.click(spot.x + spot.width / 2, spot.y + spot.height / 2);

      await click();
      await shows(row, 'Give up: “Decided in the console”. Payment: voided');
      await shows(CALLER, 'cancelled');
      expect(await button('Give up', row).boundingBox()).toEqual(spot);
      await click();
      const decided = await Promise.all(
        three.map(async (each) => (await paymentOf(each)).resolutions.length),
      );
      expect(decided.toSorted((a, b) => a - b)).toEqual([0, 0, 1]);

      await press('Clear decided');
      expect(
        (await Promise.all(three.map((each) => rowOf(each).count()))).filter(Boolean),
      ).toHaveLength(2);
    });

    test('shows the result and the reason of a lookup and an approval, and keeps the focus', async () => {
      const order = await placeOrder(unique('cus'), 'pm_error_no_charge');
      await page.getByLabel('Reason to record').fill('Asked the <b>bank</b>');
      await button('Look up', rowOf(order)).press('Enter');
      await shows(rowOf(order), 'Look up: “Asked the <b>bank</b>”. It is still in review');
      await page.keyboard.press('Tab');
      await page.keyboard.press('Enter');
      await shows(rowOf(order), 'Approve: “Asked the <b>bank</b>”. Payment: succeeded');
      await shows(rowOf(order).locator(':focus'), 'Approve');
      await shows(CALLER, 'paid');
      expect((await ledgerOf(order)).charges).toHaveLength(1);
    });

    test('redrives the letter of a failed handler, with its reason, and the order is paid', async () => {
      await press('Handler fails');
      const row = page.locator('#letters li', { hasText: 'Failing on purpose' });
      await page.getByLabel('Reason to record').fill('Fixed in 1.2');
      await press('Redrive', row);
      await shows(row, 'Redriven through the inbox: “Fixed in 1.2”');
      await shows(CALLER, 'paid');
      await shows('#states', '1 charge');
    });

    test('says why a redrive is refused, and discards the letter', async () => {
      const order = foreignOrder();
      await publish([{ ...placed(order), value: `<img src=x>${order.id}` }]);
      await parked(billing, order.operationId);
      const row = page.locator('#letters li', { hasText: `<img src=x>${order.id}` });
      await press('Redrive', row);
      await shows('#notice', 'Refused again as invalid');
      await press('Discard', row);
      await shows(row, 'Discarded: “Decided in the console”');
      expect(await lettersOf(billing, order.operationId)).toEqual([]);
    });
  });

  describe('a load', () => {
    const marks = () => page.locator('#chart text.mark').allTextContents();

    async function startLoad(perSecond) {
      onTestFinished(() => demo.send('DELETE', '/console/load'));
      await page.getByLabel('Orders a second').fill(String(perSecond));
      await button('Start load').dblclick();
      await until(async () => (await state()).load.running, true);
      return (await state()).load.customerId;
    }

    async function expectAllPaid(customerId) {
      await until(async () => (await state()).faults.some(({ active }) => active), false);
      await until(
        async () => {
          const { ok, pending, orders: count } = await demo.get(`/audit?customerId=${customerId}`);
          const labels = await page.locator('#chart text:is(.paid, .placed)').allTextContents();
          return { ok, pending, wrong: labels.filter((label) => parseInt(label) !== count) };
        },
        { ok: true, pending: 0, wrong: [] },
      );
    }

    test('behind a paused connector is open and not lost, and a kill that finds no order says so', async () => {
      onTestFinished(() => connector('PUT', 'resume'));
      await connector('PUT', 'pause');
      await shows('#health', 'PAUSED');
      const customerId = await startLoad(2);
      await press('Kill billing');
      await until(async () => (await ordersOf(customerId)).length > 0, true);
      await page.getByLabel('Orders a second').fill('');
      await press('Stop load');
      await until(async () => (await state()).load.running, false);
      const age = `UPDATE orders SET created_at = created_at + $2 WHERE customer_id = $1`;
      await sql('orders', age, [customerId, '-2 minutes']);

      await shows('#kills', 'Kill billing: it did not die');
      expect(await marks()).toEqual([]);
      const audit = await demo.get(`/audit?customerId=${customerId}`);
      expect(audit).toMatchObject({ lost: 0, pending: (await ordersOf(customerId)).length });
      await shows('#audit .lost', new RegExp(`^${(await demo.get('/audit')).lost}\\s`));
      await connector('PUT', 'resume');
      await expectAllPaid(customerId);
    });

    test('meets every fault, is charted as it was, and ends with each order paid once', async () => {
      await healthy();
      const leftBehind = () =>
        Promise.all([provider.get('/control'), billing.all('/ops/dead-letters')]);
      const before = await leftBehind();
      const customerId = await startLoad(10);
      expect((await demo.send('POST', '/console/load')).status).toBe(409);
      await until(async () => (await state()).load.samples.at(-1)?.paid > 0, true);

      async function kill(name) {
        const deaths = () => stack.process(name).output().split('Crashing on purpose').length;
        const earlier = deaths();
        await press(`Kill ${name}`);
        await until(marks, expect.arrayContaining([`Kill ${name}`]));
        expect(deaths()).toBe(earlier + 1);
      }
      for (const fault of ['Publish all again', 'Provider flaky']) await press(fault);
      await kill('billing');
      for (const fault of ['Provider down', 'Pause Debezium']) await press(fault);
      await kill('orders');
      await until(async () => (await state()).load.samples.some(({ paid }) => paid === null), true);
      await press('Stop load');
      await expectAllPaid(customerId);
      expect(await leftBehind()).toEqual(before);

      const outage = (await state()).load.samples.filter(({ paid }) => paid === null);
      expect(new Set(outage.map((sample) => sample.placed)).size).toBe(1);
      expect(await page.locator('#chart path.paid').getAttribute('d')).toMatch(/^M.+M/);
      const boxes = await page
        .locator('#chart text')
        .evaluateAll((all) => all.map((each) => each.getBoundingClientRect().toJSON()));
      const overlap = (a, b) =>
        a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
      expect(await marks()).toHaveLength(6);
      expect(boxes.filter((a) => boxes.some((b) => overlap(a, b)))).toEqual([]);
      await healthy();
    });
  });

  test('has no text under 14 px, and no sideways scrolling, on a projector', async () => {
    await placeOrder(unique('cus'), 'pm_ok');
    await shows(CALLER, 'paid');
    for (const size of [
      { width: 1280, height: 720 },
      { width: 1024, height: 768 },
    ]) {
      await page.setViewportSize(size);
      expect(await smallestText()).toBeGreaterThanOrEqual(14);
      await until(() => page.evaluate('document.documentElement.scrollWidth'), size.width);
    }
  });

  test('says that the audit and the desk are out of date while billing is down', async () => {
    await shows('#audit', 'duplicated');
    await stack.stop('billing');
    onTestFinished(() => healthy());
    await shows('#audit + .outage:not([hidden])', /Not updated since .*Billing does not answer/);
    await shows('#lists + .outage:not([hidden])', 'Billing does not answer');
    await stack.start('billing');
    await page.locator('#audit + .outage').waitFor({ state: 'hidden' });
  });
});
