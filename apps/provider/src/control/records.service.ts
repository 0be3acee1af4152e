import { Database, paginate } from '@app/database';
import type { PageQuery } from '@app/service';
import { Injectable } from '@nestjs/common';
import { Movement } from '../api/entities.js';

/** Reaches the provider's tables directly, as no client of a real provider could. */
@Injectable()
export class RecordsService {
  constructor(private readonly database: Database) {}

  async ledger(query: PageQuery & { reference?: string }): Promise<object> {
    const { items, nextCursor } = await this.database.read((manager) =>
      paginate(manager, Movement, { ...query, status: 'succeeded' }),
    );
    const ofKind = (kind: string): Movement[] => items.filter((movement) => movement.kind === kind);
    return { charges: ofKind('charge'), refunds: ofKind('refund'), nextCursor };
  }

  async expireKeys(reference: string): Promise<number> {
    const sql = 'DELETE FROM idempotency_keys WHERE reference = $1 RETURNING 1';
    return (await this.database.query(sql, [reference])).length;
  }
}
