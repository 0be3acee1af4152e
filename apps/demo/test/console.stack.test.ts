import { chromium } from 'playwright-core';
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import which from 'which';
import { foreignOrder, lettersOf, parked, placed, publish } from '../../../test/support/events.js';
import { ledgerOf } from '../../../test/support/orders.js';
import { billing, healthy, orders, stack, unique, until } from '../../../test/support/system.js';

const executablePath = [process.env.CHROMIUM, 'chromium', 'chromium-browser', 'google-chrome']
  .map((name) => name && which.sync(name, { nothrow: true }))
  .find(Boolean);

describe.skipIf(!executablePath)('the console, in Chromium (on the PATH, or set CHROMIUM)', () => {
  let browser, page;
  const surprises: string[] = [];
  const press = (name, within = page) => within.getByRole('button', { name, exact: true }).click();
  const shows = (selector, text) =>
    until(() => page.locator(selector).innerText({ timeout: 1000 }), expect.stringContaining(text));

  async function placeOrder(customerId, paymentMethod) {
    await page.getByLabel('Customer').fill(customerId);
    await page.getByLabel('The provider').selectOption(paymentMethod);
    await press('Place order');
    await shows('#states', customerId);
    return (await orders.get(`/orders?customerId=${encodeURIComponent(customerId)}`)).items[0];
  }

  beforeAll(async () => {
    await healthy();
    browser = await chromium.launch({ executablePath });
    page = await browser.newPage({ permissions: ['clipboard-read', 'clipboard-write'] });
    page.on('pageerror', (error) => surprises.push(error.message));
    page.on('request', (request) => {
      const isForeign = !request.url().startsWith(stack.url('demo'));
      if (isForeign || request.headers().authorization) surprises.push(request.url());
    });
    await page.goto(stack.url('demo'));
  });
  afterEach(() => expect(surprises).toEqual([]));
  afterAll(() => browser?.close());

  test('runs a scenario beside its naive twin, and shows both verdicts', async () => {
    await press('The reply is lost');
    await press('Run both');
    await shows('.naive .verdict', 'Damage: The customer is charged twice');
    await shows('.protected .verdict', 'Held: No reply, one charge');
    await press('Copy', page.locator('article.protected'));
    await until(
      () => page.evaluate('navigator.clipboard.readText()'),
      `curl -X POST ${stack.url('demo')}/scenarios/reply-lost`,
    );
  });

  test("follows an order to paid and to refunded, and shows its customer's name as text", async () => {
    const order = await placeOrder(unique('<img src=x><b>Ada</b>'), 'pm_ok');
    await shows('#states > li:last-child strong', 'paid');
    expect(await page.locator('#states img').count()).toBe(0);
    await press('Cancel order');
    await shows('#states', '1 charge, 1 refund');
    await shows('#states > li:last-child strong', 'cancelled');
    expect((await ledgerOf(order)).refunds).toHaveLength(1);
  });

  test('approves a payment in review, which is then charged once', async () => {
    const order = await placeOrder(unique('cus'), 'pm_error_no_charge');
    await press('Approve', page.locator('#reviews li', { hasText: order.customerId }));
    await shows('#states > li:last-child strong', 'paid');
    expect((await ledgerOf(order)).charges).toHaveLength(1);
  });

  test('says why a redrive is refused, and discards the letter', async () => {
    const order = foreignOrder();
    await publish([{ ...placed(order), value: `<img src=x>${order.id}` }]);
    await parked(billing, order.operationId);
    const row = page.locator('#letters li', { hasText: `<img src=x>${order.id}` });
    await press('Redrive', row);
    await shows('#notice', 'Refused again as invalid');
    await press('Discard', row);
    await until(() => lettersOf(billing, order.operationId), []);
  });

  test('charts a load beside the audit', async () => {
    await page.getByLabel('Orders a second').fill('7');
    await page.getByLabel('Seconds').fill('1');
    await press('Start load');
    await until(() => page.locator('#chart text.paid').allTextContents(), ['7 paid']);
    await shows('#audit', 'duplicated');
  });
});
