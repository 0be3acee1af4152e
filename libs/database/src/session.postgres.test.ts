import { expect, test } from 'vitest';
import { emptyDatabase } from '../../../test/support/database.js';
import { createDataSource } from './data-source.js';
import { Database } from './database.js';

test('a data source that closes during a transaction lets it finish, and then closes', async () => {
  const config = { DATABASE_URL: await emptyDatabase(), DATABASE_POOL_SIZE: 1 };
  const source = await createDataSource(config, []).initialize();
  let closing: Promise<void> | undefined;

  const rows = await new Database(source).transaction(async (tx) => {
    // With a runner on this list, `destroy` would loop so tightly that no timeout could fire.
    expect((source.driver as any).connectedQueryRunners).toEqual([]);
    closing = source.destroy();
    return tx.query('SELECT 1 AS one');
  });

  await closing;
  expect(rows).toEqual([{ one: 1 }]);
  expect(source.isInitialized).toBe(false);
});
