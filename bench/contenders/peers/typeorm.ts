import type { ClientBase } from 'pg';
import { DataSource, type EntityManager } from 'typeorm';
import { variable } from '../common.js';
import { entities } from '../plain-handler.js';

const source = await new DataSource({
  type: 'postgres',
  url: variable('DATABASE_URL'),
  entities,
  installExtensions: false,
}).initialize();

/** TypeORM on a connection of the peer's, and so inside its transaction. There is no API for it. */
export function managerOn(databaseConnection: ClientBase): EntityManager {
  return Object.assign(source.createQueryRunner(), { databaseConnection }).manager;
}
