import type { OrderView } from '@app/audit';
import { Problem, Replies, uuid, type HttpReply } from '@app/service';
import { Body, Controller, Headers, Param, Post, Res, UseGuards } from '@nestjs/common';
import { ApiHeader, ApiTags } from '@nestjs/swagger';
import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { Settlement, System, twoBooks } from '../system/system.js';
import { BetweenScenarios } from './between-scenarios.guard.js';

/** The service that owns the thing says what is valid. */
const Relayed = z.looseObject({});
const NewOrder = Relayed.meta({ example: twoBooks('cus_1') });

/** What an order's customer and the bank can do. */
@ApiTags('console')
@Controller('console/orders')
export class OrdersController {
  constructor(private readonly system: System) {}

  @Post()
  @ApiHeader({ name: 'idempotency-key', required: false })
  @Replies(201, Relayed, "Place an order, under the caller's key or a new one")
  async place(
    @Body({ schema: NewOrder }) body: object,
    @Res({ passthrough: true }) reply: HttpReply,
    @Headers('idempotency-key') key: string = randomUUID(),
  ): Promise<unknown> {
    const placed = await this.system.orders.relay('POST', '/orders', { body, key });
    if (placed.headers['idempotent-replayed']) reply.header('idempotent-replayed', 'true');
    return placed.body;
  }

  @Post(':id/cancel')
  @UseGuards(BetweenScenarios)
  @Replies(202, Relayed, 'Cancel an order, under a new key')
  async cancel(@Param('id', { schema: uuid }) id: string): Promise<unknown> {
    const path = `/orders/${id}/cancel`;
    return (await this.system.orders.relay('POST', path, { key: randomUUID() })).body;
  }

  @Post(':id/authenticate')
  @UseGuards(BetweenScenarios)
  @Replies(200, Relayed, "As the customer, do what the order's `nextAction` asks")
  async authenticate(@Param('id', { schema: uuid }) id: string): Promise<unknown> {
    const { body: order } = await this.system.orders.relay<OrderView>('GET', `/orders/${id}`);
    const path = order.nextAction?.path;
    if (typeof path !== 'string')
      throw new Problem(409, 'The order does not wait for its customer at the mock provider');
    return (await this.system.provider.relay('POST', path)).body;
  }

  @Post(':id/settle')
  @UseGuards(BetweenScenarios)
  @Replies(200, Relayed, "As the bank, complete or fail the order's charge, or fail its refund")
  settle(
    @Param('id', { schema: uuid }) id: string,
    @Body({ schema: Settlement }) settlement: z.output<typeof Settlement>,
  ): Promise<unknown> {
    return this.system.settle(id, settlement);
  }
}
