import { expect, test } from 'vitest';
import { stack } from '../../../test/support/system.js';
import { restore } from '../restore.js';

test('the restore loses two paid orders, and sees them come back', async () => {
  await stack.up();
  const report = await restore(stack);
  expect(report.ok, JSON.stringify(report, null, 2)).toBe(true);
  expect(report.checks).toContainEqual(
    expect.objectContaining({ name: 'Charges at the provider', actual: [1, 1, 1] }),
  );
});
