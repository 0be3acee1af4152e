import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { apiOf, postgresUrl, runSql } from '../../tools/stack/clients.js';
import { TOPICS, until, type Lab } from './lab.js';

/** Registers the connector that our services register, from the same file. */
export async function addConnector({ stack }: Lab, database: string, changes = {}): Promise<void> {
  const template = readFileSync(stack.environment('orders').CONNECTOR_FILE!, 'utf8');
  const body = { ...JSON.parse(template.replaceAll('{database}', database)), ...changes } as object;
  await apiOf(stack, 'connect').expect('PUT', `/connectors/${database}-outbox/config`, { body });
}

export function connectorStreams({ stack }: Lab, database: string): Promise<void> {
  const sql = `SELECT FROM pg_replication_slots JOIN pg_stat_replication ON pid = active_pid
    WHERE slot_name = $1 AND state = 'streaming'`;
  return until(
    `the connector of ${database}`,
    async () => (await runSql(postgresUrl(stack), sql, [`${database}_outbox`])).length,
    { everyMs: 250 },
  );
}

/** Removes every connector and slot, and every event that they published. */
export async function removeConnectors({ stack, admin }: Lab): Promise<void> {
  const connect = apiOf(stack, 'connect');
  for (const name of await connect.get<string[]>('/connectors')) {
    const remove = (): Promise<{ status: number }> => connect.send('DELETE', `/connectors/${name}`);
    await until(`${name} to go`, async () => [204, 404].includes((await remove()).status));
  }
  const drop = `SELECT CASE WHEN NOT active THEN pg_drop_replication_slot(slot_name) END
    FROM pg_replication_slots`;
  await until('the slots to go', async () => (await runSql(postgresUrl(stack), drop)).length === 0);

  // A connector's last records can land after its slot is free.
  for (let found = true; found; await sleep(200)) {
    found = false;
    for (const topic of TOPICS) {
      const ends = (await admin.fetchTopicOffsets(topic)).filter(({ low, high }) => low !== high);
      if (ends.length === 0) continue;
      found = true;
      await admin.deleteTopicRecords({ topic, partitions: ends });
    }
  }
}
