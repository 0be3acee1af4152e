import { expect, test } from 'vitest';
import { emptyDatabase } from '../../test/support/database.js';
import { appsWithDatabase, driftOf, schemasOf } from './drift.js';

test.for(appsWithDatabase())('the entities and the migrations of %s agree', async (app) => {
  const { up } = await driftOf(await schemasOf(app), await emptyDatabase());
  expect(up, `Run: npm run generate -- migration ${app} NAME`).toEqual([]);
});
