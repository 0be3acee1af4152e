import { customerId } from '@app/contracts';
import { Replies } from '@app/service';
import { Controller, Get, Param, Res } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { z } from 'zod';
import { LedgerService } from './ledger.service.js';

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
  constructor(private readonly ledger: LedgerService) {}

  @Get(':id/balance')
  @Replies(200, Balance, "Sum a customer's ledger, by currency")
  async read(
    @Param('id', { schema: customerId.meta({ example: 'cus_1' }) }) id: z.output<typeof customerId>,
    @Res() reply: FastifyReply,
  ): Promise<void> {
    await reply.type('application/json').send(await this.ledger.balanceAsJson(id));
  }
}
