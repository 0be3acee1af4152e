import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { read, writeAll } from '../files.js';
import { postgresUrl } from '../stack/clients.js';
import { Advice, progress, ROOT } from '../stack/paths.js';
import { startTemporary } from '../stack/temporary.js';
import { appsWithDatabase, driftOf, schemasOf, type Statement } from './drift.js';
import { namesOf } from './names.js';

/** Writes what an app's entities have that its migrations lack. No running database is touched. */
export async function generateMigration(typedApp: string, typedName: string): Promise<void> {
  const [app, { kebab, pascal }] = [namesOf(typedApp).kebab, namesOf(typedName)];
  if (!appsWithDatabase().includes(app))
    throw new Advice(`There is no app "${app}". Choose from: ${appsWithDatabase().join(' ')}`);

  const schemas = await schemasOf(app);
  const { stack, dispose } = await startTemporary({ only: ['postgres'] });
  const { up, down } = await driftOf(schemas, postgresUrl(stack)).finally(dispose);
  if (up.length === 0)
    return progress(
      `Nothing has changed. A new entity must be listed in apps/${app}/src/schemas.ts`,
    );

  const folder = `apps/${app}/src/migrations`;
  const timestamp = nextTimestamp(folder);
  await writeAll({
    [`${folder}/index.ts`]: `${read(`${folder}/index.ts`)}export * from './${timestamp}-${kebab}.js';`,
    [`${folder}/${timestamp}-${kebab}.ts`]: `
      import type { MigrationInterface, QueryRunner } from 'typeorm';

      export class ${pascal}${timestamp} implements MigrationInterface {
        async up(runner: QueryRunner): Promise<void> { ${up.map(toCall).join('')} }

        async down(runner: QueryRunner): Promise<void> { ${down.map(toCall).join('')} }
      }`,
  });
  if (up.some(({ query }) => query.includes(' DROP COLUMN ')))
    progress('It drops a column, with its data. Read it before you start the service.');
}

/** Migrations run in the order of their timestamps, so a slow clock must not put one too early. */
export function nextTimestamp(folder: string): number {
  const files = readdirSync(join(ROOT, folder), { recursive: true, encoding: 'utf8' });
  const earlier = files.map((file) => Number(/\b(\d{13})-/.exec(file)?.[1] ?? 0));
  return Math.max(Date.now(), ...earlier.map((timestamp) => timestamp + 1));
}

function toCall({ query, parameters }: Statement): string {
  const sql = query.replace(/[\\`]|\$\{/g, '\\$&');
  return `await runner.query(\`${sql}\`, ${JSON.stringify(parameters) ?? ''});`;
}
