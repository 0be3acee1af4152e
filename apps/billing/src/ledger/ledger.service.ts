import { Database } from '@app/database';
import { spellingsOf } from '@app/events';
import { Injectable } from '@nestjs/common';

@Injectable()
export class LedgerService {
  constructor(private readonly database: Database) {}

  /** Postgres writes the JSON, because a sum can be too large for a JavaScript number. */
  async balanceAsJson(customerId: string): Promise<string> {
    const [row] = await this.database.query<{ json: string }>(
      `SELECT row_to_json(balance)::text AS json FROM (
         SELECT $1::text AS "customerId", ARRAY(
           SELECT row_to_json(sums) FROM (
             SELECT currency, sum(invoiced) AS invoiced, sum(paid) AS paid FROM ledger_entries
             WHERE customer_id = ANY($2) GROUP BY currency ORDER BY currency) AS sums) AS balances) AS balance`,
      [customerId, spellingsOf(customerId)],
    );
    return row!.json;
  }
}
