import type { Schema } from '@app/database';
import { Movement, ProviderEvent, StoredKey } from './api/entities.js';
import * as migrations from './migrations/index.js';

export const schemas: Schema[] = [
  { entities: [Movement, ProviderEvent, StoredKey], migrations: Object.values(migrations) },
];
