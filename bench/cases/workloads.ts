import { auditIntake, demand } from '../harness/audit.js';
import { drain, oneInAHundred, placed, type Backlog } from '../harness/backlog.js';
import { Deployment, PAIRS } from '../harness/deployment.js';
import type { Client } from '../harness/http.js';
import type { Lab } from '../harness/lab.js';
import { CONNECTIONS, floodWindows } from '../harness/load.js';
import { idOf, orderBody, place } from '../harness/orders.js';
import { LONG_BACKLOG_SECONDS, sustain } from '../harness/sustain.js';
import { oneRow } from './inbox.js';

const LARGEST_ITEMS = JSON.stringify(
  Array.from({ length: 100 }, () => ({
    sku: 'x'.repeat(128),
    quantity: 1000,
    unitPrice: 9_999_999,
  })),
);

/** Each ends in a charge, though only after a lookup or a second attempt. */
const FAULT_RATES = {
  requestLost: 0.025,
  replyLost: 0.025,
  badGateway: 0.025,
  errorAfterCharge: 0.025,
};

/** Work that nothing was tuned for, each beside the ordinary work of its kind. */
export async function workloads(lab: Lab): Promise<void> {
  await Deployment.run(lab, PAIRS.ours, throughThePair);
  await Deployment.run(lab, oneRow('ours'), throughTheInbox);
  await Deployment.run(lab, { orders: 'orders' }, underOneKey);
}

async function throughThePair(deployment: Deployment): Promise<void> {
  const run = async (row: string, order?: (client: Client) => Promise<unknown>): Promise<void> => {
    const windows = await sustain(deployment, order, LONG_BACKLOG_SECONDS);
    deployment.lab.results.addRate(
      'Other orders, from POST to their end',
      row,
      'A second',
      windows,
    );
  };
  await run('ordinary');
  await run('one hot customer', (client) =>
    place(deployment, client, orderBody({ customerId: 'cus_hot' })),
  );
  await run('the largest order', (client) =>
    place(deployment, client, orderBody({ items: LARGEST_ITEMS })),
  );
  await deployment.control({ faultRates: FAULT_RATES });
  await run('10% provider faults');
}

async function throughTheInbox(deployment: Deployment): Promise<void> {
  const run = async (row: string, backlog?: Backlog): Promise<void> => {
    const windows = await drain(deployment, backlog);
    deployment.lab.results.addRate('Other backlogs, through the inbox', row, 'A second', windows);
  };
  await run('ordinary');

  // The first backlog applies these. Every later one only repeats them.
  const originals = Array.from({ length: 1000 }, () => placed());
  let backlogs = 0;
  await run('all duplicates', {
    make: (index) => originals[index % originals.length]!,
    expect: () => ({ rows: backlogs++ === 0 ? originals.length : 0, parked: 0 }),
  });
  await run('one hot Kafka key', { make: () => ({ ...placed(), key: 'hot' }) });
  await run(
    '1% unreadable',
    oneInAHundred(() => ({ ...placed(), value: '{' })),
  );
}

async function underOneKey(deployment: Deployment): Promise<void> {
  const [client, body] = [deployment.client(CONNECTIONS), orderBody()];
  const post = async (): Promise<string> => idOf(await client.post('/orders', 'hot', body));
  const first = await post();
  deployment.accepted.push(first);
  const windows = await floodWindows(deployment, client, async () =>
    demand((await post()) === first, 'one key made two orders'),
  );
  await auditIntake(deployment);
  deployment.lab.results.addRate('Other requests', 'one hot Idempotency-Key', 'A second', windows);
}
