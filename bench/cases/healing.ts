import { dump } from '../../tools/stack/dump.js';
import { audit, demand } from '../harness/audit.js';
import { Deployment, PAIRS, type Plan, type Role } from '../harness/deployment.js';
import { now, PATIENT, share, until, type Lab } from '../harness/lab.js';
import { CONNECTIONS, forEach } from '../harness/load.js';
import { allEnded, place } from '../harness/orders.js';
import { caughtUp, published } from '../harness/pipeline.js';
import { seedPaid } from '../harness/seed.js';
import { counted } from '../results.js';

const TABLE = 'Healing after a restore';
/** A longer backlog would make the order service send reminders. */
const ORDERS_AT_ONCE = 10_000;

/** Each service loses few orders and many from a small database, and few from a large one. */
export async function healing(lab: Lab): Promise<void> {
  const few = share(lab, 1000);
  for (const [stored, losses] of [
    [few, [few, share(lab, 10)]],
    [share(lab, 1), [few]],
  ] as const) {
    for (const role of ['orders', 'billing'] as const) {
      const seed: Plan['seed'] = (deployment) => seedPaid(deployment, stored);
      await Deployment.run(lab, { ...PAIRS.ours, seed }, async (deployment) => {
        await takeOverConnector(deployment, role);
        for (const lost of losses) {
          const row = `${role}, ${counted(stored, 'stored')}, ${counted(lost, 'lost')}`;
          await heal(deployment, role, lost, row);
        }
      });
    }
  }
}

/** The benchmark registered it, so as to skip the seeded rows. Healing is the service's own work. */
async function takeOverConnector(deployment: Deployment, role: Role): Promise<void> {
  const hasOffsets = (): Promise<boolean> =>
    deployment.has(role, 'outbox_checkpoint WHERE ends IS NOT NULL');
  await until('the first checkpoint', hasOffsets);
  const { CONNECTOR_FILE } = deployment.lab.stack.environment(role);
  await deployment.restart(role, { CONNECTOR_FILE: CONNECTOR_FILE! });
  await caughtUp(deployment);
}

async function heal(deployment: Deployment, role: Role, lost: number, row: string): Promise<void> {
  const { lab } = deployment;
  const backup = await dump(lab.stack, deployment.nameOf(role));
  const client = deployment.client(CONNECTIONS);
  for (let left = lost; left > 0; left -= ORDERS_AT_ONCE) {
    await forEach(client, Math.min(left, ORDERS_AT_ONCE), () => place(deployment, client));
    await allEnded(deployment);
  }
  client.close();
  await caughtUp(deployment);

  const [records, begun] = [await published(lab), new Date()];
  await backup.restore();
  const restored = now();
  // The gate opens as the recovery is recorded as finished.
  const takesWrites = (): Promise<boolean> =>
    deployment.has(role, 'recoveries WHERE finished_at > $1', [begun]);
  await until('the recovery', takesWrites, { ...PATIENT, everyMs: 50 });
  const add = (column: string, value: number): unknown =>
    lab.results.add(TABLE, row, column, [value]);
  add('Seconds until writes are taken', (now() - restored) / 1000);
  add('Seconds until healthy and caught up', ((await caughtUp(deployment)) - restored) / 1000);
  add('Records published again', (await published(lab)) - records);

  await audit(deployment);
  for (const each of deployment.roles)
    demand(!(await deployment.has(each, 'dead_letters')), `${each} has parked a message`);
}
