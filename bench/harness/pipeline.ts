import { apiOf } from '../../tools/stack/clients.js';
import type { Deployment, Role } from './deployment.js';
import { now, PATIENT, TOPICS, until, type Lab } from './lab.js';
import { countOpen } from './orders.js';

/** The number of records that the connectors of this deployment have published. */
export async function published({ admin }: Lab): Promise<number> {
  const ends = await Promise.all(TOPICS.map((topic) => admin.fetchTopicOffsets(topic)));
  return ends.flat().reduce((sum, { low, high }) => sum + Number(high) - Number(low), 0);
}

async function isIdle(deployment: Deployment, role: Role): Promise<boolean> {
  const api = apiOf(deployment.lab.stack, role);
  if ((await api.send('GET', '/health/pipeline')).status !== 200) return false;
  const { partitions } = await api.get<{ partitions: { lag: number }[] }>('/ops/consumer');
  if (partitions.some(({ lag }) => lag > 0)) return false;
  if (await deployment.has(role, 'waiting_messages')) return false;
  return role === 'orders'
    ? (await countOpen(deployment)) === 0
    : !(await deployment.has(role, 'external_effects WHERE due_at IS NOT NULL'));
}

/**
 * Waits until both of our services are healthy, and have nothing left to publish, read or do.
 * The slots take a few seconds to confirm that, so it returns the moment at which it began.
 */
export async function caughtUp(deployment: Deployment): Promise<number> {
  let quiet: { since: number; records: number; lsn: number } | undefined;
  async function isConfirmed(): Promise<boolean> {
    const records = await published(deployment.lab);
    if (!(await isIdle(deployment, 'orders')) || !(await isIdle(deployment, 'billing'))) {
      quiet = undefined;
      return false;
    }
    if (quiet?.records !== records) {
      const lsn = await deployment.ask('provider', `SELECT pg_current_wal_lsn() - '0/0'`);
      quiet = { since: now(), records, lsn };
    }
    const behind = `pg_replication_slots WHERE confirmed_flush_lsn - '0/0' < ${quiet.lsn}`;
    return !(await deployment.has('provider', behind));
  }
  await until('the pipeline to catch up', isConfirmed, PATIENT);
  return quiet!.since;
}
