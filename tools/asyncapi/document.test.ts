import { Parser } from '@asyncapi/parser';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { describeEvents, FILE } from './document.js';

const committed = readFileSync(FILE, 'utf8');

test('the AsyncAPI document says what the event schemas say', () => {
  expect(parse(committed), 'Run: npx tsx tools/asyncapi/write.ts').toEqual(describeEvents());
});

test('the official parser accepts the AsyncAPI document', { timeout: 60_000 }, async () => {
  const { document, diagnostics } = await new Parser().parse(committed);
  const errorsAndWarnings = diagnostics.filter(({ severity }) => Number(severity) <= 1);
  expect(errorsAndWarnings).toEqual([]);
  const placed = document!.channels().get('orders.events')!.messages().get('order.placed')!;
  expect(placed.payload()!.required()).toEqual(expect.arrayContaining(['orderId', 'amount']));
});
