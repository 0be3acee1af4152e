import { chromium, type Browser, type Locator, type Page } from 'playwright-core';
import { afterAll, afterEach, beforeAll, beforeEach, expect, vi } from 'vitest';
import which from 'which';

export const executablePath = [
  process.env.CHROMIUM,
  'chromium',
  'chromium-browser',
  'google-chrome',
]
  .map((name) => (name && which.sync(name, { nothrow: true })) ?? undefined)
  .find(Boolean);

export let page: Page;

/** Gives each test a fresh console, at a projector's size. No script may fail, or call another site. */
export function useConsole(url: string): void {
  let browser: Browser;
  const surprises: string[] = [];
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath });
  });
  beforeEach(async () => {
    page = await browser.newPage({
      viewport: { width: 1024, height: 768 },
      permissions: ['clipboard-read', 'clipboard-write'],
    });
    page.on('pageerror', (error) => surprises.push(error.message));
    page.on('request', (request) => {
      const isForeign = !request.url().startsWith(url);
      if (isForeign || request.headers().authorization) surprises.push(request.url());
    });
    await page.goto(url);
  });
  afterEach(async () => {
    await page.close();
    expect(surprises.splice(0)).toEqual([]);
  });
  afterAll(() => browser?.close());
}

export const button = (name: string, within: Page | Locator = page): Locator =>
  within.getByRole('button', { name, exact: true });

export const press = (name: string, within?: Locator): Promise<void> =>
  button(name, within).click();

export async function shows(where: string | Locator, text: string | RegExp): Promise<void> {
  const part = typeof where === 'string' ? page.locator(where) : where;
  await vi.waitFor(async () => expect(await part.innerText({ timeout: 1000 })).toMatch(text), {
    timeout: 60_000,
    interval: 150,
  });
}

/** In the page's own pixels, and so after any scaling of the chart. */
export const smallestText = (): Promise<number> =>
  page.evaluate(`Math.min(...[...document.querySelectorAll('body *')]
    .filter((each) => [...each.childNodes].some((node) => node.nodeType === 3 && node.data.trim()))
    .map((each) => parseFloat(getComputedStyle(each).fontSize) * (each.getScreenCTM?.()?.a ?? 1)))`);
