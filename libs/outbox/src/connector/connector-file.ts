import { BadConfiguration, messageOf } from '@app/service';
import { readFileSync } from 'node:fs';
import type { Names } from './names.js';

/** Debezium names a topic after the database, and a role's name must have room for `_cdc`. */
const USABLE_DATABASE = /^[\w.-]{1,59}$/;

/** The connector's configuration, for this service's database. */
export function readConnectorFile(path: string, { database, slot, connector }: Names): object {
  if (!USABLE_DATABASE.test(database)) {
    throw new BadConfiguration(
      `DATABASE_URL: Debezium cannot read the database "${database}". Name it with up to 59 of A-Z a-z 0-9 _ . -`,
    );
  }
  try {
    const json = new TextDecoder()
      .decode(readFileSync(path))
      .replaceAll('{database}_outbox', slot)
      .replaceAll('{database}', database);
    return { ...(JSON.parse(json) as object), name: connector };
  } catch (error) {
    throw new BadConfiguration(`CONNECTOR_FILE: ${messageOf(error)}`);
  }
}
