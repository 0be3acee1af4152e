import { audit, demand } from '../harness/audit.js';
import { Deployment, PAIRS } from '../harness/deployment.js';
import { now, PATIENT, share, until, type Lab } from '../harness/lab.js';
import { CONNECTIONS, forEach } from '../harness/load.js';
import { allEnded, expectStatus, orderBody, place } from '../harness/orders.js';
import { peakRss } from '../harness/usage.js';
import { counted } from '../results.js';

const TABLE = 'Open payments that the provider settles';
/** Billing sweeps as it starts, and then not for an hour. */
const billingEnvironment = { PROVIDER_SWEEP_MS: String(3_600_000) };

/** Each has the provider settle some orders' charges, and lets billing hear of it in one way. */
const WAYS: Record<string, (deployment: Deployment, ids: string[]) => Promise<void>> = {
  'Webhooks, as each is settled': (deployment, ids) => settle(deployment, ids, true),
  // The mock settles one at a time, which is too slow to make a burst.
  'Webhooks, in a burst': async (deployment, ids) => {
    await settle(deployment, ids, false);
    await control(deployment, 'resend-events', ids);
  },
  'The sweep': async (deployment, ids) => {
    await settle(deployment, ids, false);
    await deployment.restart('billing');
  },
};

export async function lateOutcomes(lab: Lab): Promise<void> {
  for (const count of [share(lab, 1000), share(lab, 100)]) {
    await Deployment.run(lab, { ...PAIRS.ours, billingEnvironment }, async (deployment) => {
      for (const [way, tell] of Object.entries(WAYS)) {
        const ids = await openPayments(deployment, count);
        const start = now();
        await tell(deployment, ids);
        await allEnded(deployment);
        const seconds = await secondsToPaid(deployment, ids, start);
        const add = (column: string, value: number): unknown =>
          lab.results.add(TABLE, `${way}, ${counted(count, 'payments')}`, column, [value]);
        add('Seconds from the first news until all are paid', seconds);
        add('Payments a second', count / seconds);
        add("Billing's peak RSS in MB", await peakRss(lab.stack, 'billing'));
      }
      await audit(deployment);
    });
  }
}

async function openPayments(deployment: Deployment, count: number): Promise<string[]> {
  const client = deployment.client(CONNECTIONS);
  await forEach(client, count, () =>
    place(deployment, client, orderBody({ paymentMethod: 'pm_pending' })),
  );
  const open = (): Promise<number> =>
    deployment.ask(
      'orders',
      `SELECT count(*) FROM orders WHERE status = 'pending' AND at_provider`,
    );
  await until('the payments to be open', async () => (await open()) === count, PATIENT);
  return deployment.accepted.slice(-count);
}

function settle(deployment: Deployment, ids: string[], webhook: boolean): Promise<void> {
  return control(deployment, 'settle', ids, { kind: 'charge', outcome: 'succeeded', webhook });
}

function control(deployment: Deployment, route: string, ids: string[], body = {}): Promise<void> {
  const client = deployment.client(CONNECTIONS, 'provider');
  return forEach(client, ids.length, async (index) => {
    const json = JSON.stringify({ reference: ids[index], ...body });
    expectStatus(await client.post(`/control/${route}`, 'none', json), 200);
  });
}

/** From when billing stored the first of the provider's events, until the last order committed. */
async function secondsToPaid(
  deployment: Deployment,
  ids: string[],
  since: number,
): Promise<number> {
  const first = await deployment.ask(
    'billing',
    `SELECT extract(epoch FROM min(received_at)) FROM provider_events
     WHERE received_at >= to_timestamp($1)`,
    [since / 1000],
  );
  demand(first > 0, 'the orders were paid without any news');
  const last = await deployment.ask(
    'orders',
    'SELECT extract(epoch FROM max(pg_xact_commit_timestamp(xmin))) FROM orders WHERE id = ANY($1)',
    [ids],
  );
  return last - first;
}
