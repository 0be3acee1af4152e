import type { Schema } from '@app/database';
import { Movement, StoredKey } from './api/entities.js';
import * as migrations from './migrations/index.js';

export const schemas: Schema[] = [
  { entities: [Movement, StoredKey], migrations: Object.values(migrations) },
];
