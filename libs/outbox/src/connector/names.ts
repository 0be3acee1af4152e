import type { Database } from '@app/database';
import { hash } from 'node:crypto';

/** What is named after the service's database. */
export class Names {
  readonly connector: string;
  readonly slot: string;

  constructor(readonly database: string) {
    this.connector = `${database}-outbox`;
    this.slot = `${slotPrefix(database)}_outbox`;
  }
}

/** It asks the server: a URL may leave the name out, or give a pooler's alias for it. */
export async function readNames(database: Database): Promise<Names> {
  const [row] = await database.query<{ name: string }>('SELECT current_database() AS name');
  return new Names(row!.name);
}

/**
 * A slot's name has up to 63 small letters, digits and underscores. It is unique on its server, so
 * a hash keeps `orders-prod` apart from `orders_prod`.
 */
function slotPrefix(database: string): string {
  if (/^[a-z\d_]{1,56}$/.test(database)) return database;
  const legal = database.toLowerCase().replace(/[^a-z\d]/g, '_');
  return `${legal.slice(0, 47)}_${hash('sha256', database).slice(0, 8)}`;
}
