import { writeFileSync } from 'node:fs';
import { stringify } from 'yaml';
import { describeEvents, FILE } from './document.js';

const note = '# Generated from libs/contracts by `npx tsx tools/asyncapi/write.ts`.\n';
writeFileSync(FILE, note + stringify(describeEvents(), { singleQuote: true, lineWidth: 0 }));
console.log(`Wrote ${FILE}`);
