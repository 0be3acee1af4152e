import { customerId } from '@app/contracts';
import { Database } from '@app/database';
import { Replies } from '@app/service';
import { Controller, Get, Param, Res } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { z } from 'zod';

const Balance = z.object({
  customerId: z.string(),
  balances: z.array(
    z.object({
      currency: z.string(),
      invoiced: z.number().meta({ description: 'Orders placed, less those declined or cancelled' }),
      paid: z.number().meta({ description: 'Charges less refunds' }),
    }),
  ),
});

@Controller('customers')
export class BalanceController {
  constructor(private readonly database: Database) {}

  /** Postgres writes the JSON, since a sum can be past what a JavaScript number holds exactly. */
  @Get(':id/balance')
  @Replies(200, Balance, "Sum a customer's ledger, by currency")
  async read(
    @Param('id', { schema: customerId.meta({ example: 'cus_1' }) }) id: string,
    @Res() reply: FastifyReply,
  ): Promise<void> {
    const [row] = await this.database.query<{ json: string }>(
      `SELECT row_to_json(balance)::text AS json FROM (
         SELECT $1::text AS "customerId", ARRAY(
           SELECT row_to_json(sums) FROM (
             SELECT currency, sum(invoiced) AS invoiced, sum(paid) AS paid FROM ledger_entries
             WHERE customer_id = $1 GROUP BY currency ORDER BY currency) AS sums) AS balances) AS balance`,
      [id],
    );
    await reply.type('application/json').send(row?.json);
  }
}
