import { oneOf, Replies, uuid } from '@app/service';
import { Body, Controller, Delete, Get, Param, Post } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { relay, System, twoBooks } from '../system/system.js';
import { FAULTS, Faults, Injection, type Fault } from './faults.js';
import { Load, LoadState, Plan } from './load.js';

/** The order service says what is valid. */
const Order = z.looseObject({}).meta({ example: twoBooks('cus_1') });

const State = z.object({
  trouble: z.object({ orders: z.string().nullable(), billing: z.string().nullable() }),
  load: LoadState,
  faults: z.array(Injection),
});
export type State = z.output<typeof State>;

@ApiTags('console')
@Controller('console')
export class ConsoleController {
  constructor(
    private readonly system: System,
    private readonly load: Load,
    private readonly faults: Faults,
  ) {}

  @Get('state')
  @Replies(200, State, "Read the pair's health, the load and the faults")
  async state(): Promise<State> {
    const [orders, billing] = await Promise.all([
      this.system.trouble('orders'),
      this.system.trouble('billing'),
    ]);
    return { trouble: { orders, billing }, load: this.load.state, faults: this.faults.history };
  }

  @Post('orders')
  @Replies(201, Order, 'Place an order, under a new key')
  place(@Body({ schema: Order }) body: object): Promise<unknown> {
    return relay('orders', this.system.orders.send('POST', '/orders', { body, key: randomUUID() }));
  }

  @Post('orders/:id/cancel')
  @Replies(202, Order, 'Cancel an order, under a new key')
  cancel(@Param('id', { schema: uuid }) id: string): Promise<unknown> {
    return relay(
      'orders',
      this.system.orders.send('POST', `/orders/${id}/cancel`, { key: randomUUID() }),
    );
  }

  @Post('load')
  @Replies(202, LoadState, 'Start placing orders in the background')
  start(@Body({ schema: Plan }) plan: Plan): LoadState {
    this.load.start(plan);
    return this.load.state;
  }

  @Delete('load')
  @Replies(200, LoadState, 'Stop placing orders')
  stop(): LoadState {
    this.load.stop();
    return this.load.state;
  }

  @Post('faults/:name')
  @Replies(202, Injection, 'Inject a fault, which ends by itself')
  inject(@Param('name', { schema: oneOf(FAULTS) }) name: Fault): Promise<Injection> {
    return this.faults.inject(name);
  }
}
