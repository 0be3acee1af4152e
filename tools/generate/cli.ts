import { exitOnFailure, Advice } from '../stack/paths.js';
import { generateMigration } from './migration.js';
import { generateService } from './service.js';

const USAGE = `Usage: npm run generate -- service NAME
       npm run generate -- migration APP NAME`;

await exitOnFailure(async () => {
  const [kind, ...names] = process.argv.slice(2);
  if (kind === 'service' && names.length === 1) return generateService(names[0]!);
  if (kind === 'migration' && names.length === 2) return generateMigration(names[0]!, names[1]!);
  throw new Advice(USAGE);
});
