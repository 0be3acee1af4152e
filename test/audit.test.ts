import { execa } from 'execa';
import { randomUUID } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { expectPaidOnce, place } from './support/orders.js';
import { provider, sql } from './support/system.js';
import { stackVariables } from './support/variables.js';

const runAudit = (...words) =>
  execa('npm', ['run', '-s', 'audit', '--', ...words], { env: stackVariables(), reject: false });

async function plantCharge(reference) {
  const body = { amount: 2500, currency: 'EUR', paymentMethod: 'pm_ok', reference };
  const { id } = await provider.post('/v1/charges', body, randomUUID());
  onTestFinished(() => sql('provider', 'DELETE FROM movements WHERE id = $1', [id]));
}

test('npm run audit passes a paid order, and fails once it has a second charge', async () => {
  const order = await place();
  await expectPaidOnce(order);
  expect(await runAudit('--customer', order.customerId)).toMatchObject({
    exitCode: 0,
    stdout: expect.stringMatching(/orders +1\n[^]*The three ledgers agree/),
  });

  await plantCharge(order.id);
  expect(await runAudit('--customer', order.customerId)).toMatchObject({
    exitCode: 1,
    stdout: expect.stringContaining(`duplicated: order ${order.id}`),
  });
});

test('npm run audit counts a charge for an order that does not exist as lost', async () => {
  // Other tests leave findings on this stack, and their orders can become overdue at any time.
  const lostIn = ({ stdout }) => Number(/lost +(\d+)/.exec(stdout)![1]);
  const before = await runAudit();
  await plantCharge(randomUUID());
  const after = await runAudit();
  expect(lostIn(after)).toBeGreaterThan(lostIn(before));
  expect(after.exitCode).toBe(1);
});
