// Does what docs/effects.md says to a generated service, with the code taken from the page itself.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';

const service = process.argv[2]!;
const guide = readFileSync('docs/effects.md', 'utf8');
const FILE = /`apps\/shipping\/(src\/\S+\.ts)`.*\n\n {3}```ts\n([^]*?) {3}```/g;

for (const [, path, code] of guide.matchAll(FILE)) {
  const file = `apps/${service}/${path}`;
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, code!.replace(/^ {3}/gm, ''));
}

function edit(file: string, head: string, place: RegExp, addition: string): void {
  const text = readFileSync(file, 'utf8');
  if (!place.test(text)) throw new Error(`${file} has no place for ${addition}`);
  writeFileSync(file, head + text.replace(place, `$&${addition}`));
}

const source = `apps/${service}/src`;
const labels = `import { LabelsModule } from './labels/labels.module.js';\n`;
edit(`${source}/app.module.ts`, labels, /imports: \[/, 'LabelsModule, ');
const effects = `import { effectsSchema } from '@app/effects';\n`;
edit(`${source}/schemas.ts`, effects, /^ +kafkaSchema,/m, ' effectsSchema,');
// The test starts the service again, with the address of a carrier of its own.
const variable = '\n      CARRIER_URL: http://provider:3000/carrier';
edit('docker-compose.yml', '', new RegExp(`KAFKA_GROUP_ID: ${service}$`, 'm'), variable);
writeFileSync('test/effects-guide.test.ts', readFileSync('.ci/effects-guide.test.ts.template'));
