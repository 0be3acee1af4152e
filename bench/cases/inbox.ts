import type { Handler } from '../contenders/common.js';
import { demand } from '../harness/audit.js';
import { drain, oneInAHundred, placed } from '../harness/backlog.js';
import { chosen, hold, type Contest } from '../harness/contest.js';
import { Deployment, PAIRS, type Plan } from '../harness/deployment.js';
import type { Lab } from '../harness/lab.js';
import { CUSTOMERS } from '../harness/orders.js';
import { PEERS, type Contender } from '../options.js';
import { TABLES } from '../ratios.js';

/** Billing alone, with a handler that writes one ledger entry. */
export function oneRow(contender: Contender, HANDLER: Handler = 'row'): Plan {
  const billing = contender === 'ours' ? 'one-row' : PAIRS[contender].billing;
  return { billing, billingEnvironment: { HANDLER }, withoutOutbox: true };
}

const INBOX: Contest = {
  table: TABLES.inbox,
  column: 'Events a second',
  contenders: ['ours', ...PEERS],
  tuning: 'inbox',
  plan: oneRow,
  load: drain,
};

export function inbox(lab: Lab): Promise<void> {
  return hold(lab, INBOX);
}

export function plainHandler(lab: Lab): Promise<void> {
  return hold(lab, {
    ...INBOX,
    table: TABLES.plainHandler,
    tuning: 'plain-handler',
    plan: (contender) => ({ ...oneRow(contender, 'plain'), overNetwork: true }),
    async load(deployment) {
      await deployment.sql(
        'billing',
        `CREATE TABLE customers (id text PRIMARY KEY, discount int NOT NULL);
         INSERT INTO customers SELECT 'cus_' || n, n % 100 FROM generate_series(0, ${CUSTOMERS}) AS n;
         GRANT SELECT ON customers TO PUBLIC;
         ANALYZE customers`,
      );
      const windows = await drain(deployment);
      const wrong = `ledger_entries JOIN customers ON customers.id = customer_id
        WHERE invoiced + discount <> 2500`;
      demand(!(await deployment.has('billing', wrong)), "an entry lacks its customer's discount");
      return windows;
    },
  });
}

export async function poisoned(lab: Lab): Promise<void> {
  for (const ours of chosen(lab, 'ours')) {
    await Deployment.run(lab, oneRow(ours), async (deployment) => {
      await deployment.sql('billing', `ALTER TABLE ledger_entries ADD CHECK (currency <> 'XXX')`);
      const poison = oneInAHundred(() => placed({ currency: 'XXX' }));
      lab.results.addRate(TABLES.poisoned, 'clean', INBOX.column, await drain(deployment));
      const windows = await drain(deployment, poison);
      lab.results.addRate(TABLES.poisoned, 'poisoned', INBOX.column, windows);
    });
  }
}
