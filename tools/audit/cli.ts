import { parseArgs } from 'node:util';
import { userVariables } from '../stack/compose.js';
import { audit, type Audit } from './audit.js';
import { LedgerApi } from './ledger-api.js';

const EXIT = { clean: 0, findings: 1, cannotAudit: 2 };

function run(): Promise<Audit> {
  const { customer } = parseArgs({ options: { customer: { type: 'string' } } }).values;
  const variables = userVariables();
  const apis = {
    orders: new LedgerApi('orders', variables),
    billing: new LedgerApi('billing', variables),
    provider: new LedgerApi('provider', variables),
  };
  console.log(
    `Auditing ${Object.values(apis)
      .map(({ url }) => url)
      .join(', ')}\n`,
  );
  return audit(apis, customer === undefined ? {} : { customers: (id) => id === customer });
}

function print({ ok, examples, ...counts }: Audit): void {
  for (const [name, count] of Object.entries(counts)) console.log(`  ${name.padEnd(12)}${count}`);
  const findings = counts.lost + counts.duplicated + counts.mismatched;
  console.log(ok ? '\nThe three ledgers agree.' : '\nThe ledgers disagree:');
  for (const example of examples) console.log(`  ${example}`);
  if (findings > examples.length) console.log(`  and ${findings - examples.length} more`);
}

try {
  const result = await run();
  print(result);
  process.exitCode = result.ok ? EXIT.clean : EXIT.findings;
} catch (error) {
  console.error(`Cannot audit. ${(error as Error).message}`);
  process.exitCode = EXIT.cannotAudit;
}
