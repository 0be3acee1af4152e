import type { PaymentView } from '@app/audit';
import { oneOf, Replies, uuid, type Page } from '@app/service';
import { Body, Controller, Get, Param, Post } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { PAIR, relay, System, type Member } from '../system/system.js';
import type { Letter } from '../trace/trace.js';

/** The service that owns the thing says what is valid. */
const Relayed = z.looseObject({}).default({});

export interface Desk {
  deadLetters: Record<Member, Page<Letter>>;
  reviews: Page<PaymentView>;
}

/** What waits for a person, and the `/ops` routes that deal with it. */
@ApiTags('console')
@Controller('console')
export class DeskController {
  constructor(private readonly system: System) {}

  @Get('desk')
  @Replies(200, Relayed, 'List the newest open dead letters and payments in review')
  async read(): Promise<Desk> {
    const newest = <Item>(member: Member, path: string): Promise<Page<Item>> =>
      relay(member, this.system[member].send('GET', `${path}&limit=10`));
    const [orders, billing, reviews] = await Promise.all([
      newest<Letter>('orders', '/ops/dead-letters?status=open'),
      newest<Letter>('billing', '/ops/dead-letters?status=open'),
      newest<PaymentView>('billing', '/payments?status=needs_review'),
    ]);
    return { deadLetters: { orders, billing }, reviews };
  }

  @Post('dead-letters/:service/:id/:action')
  @Replies(200, Relayed, 'Redrive or discard a dead letter')
  close(
    @Param('service', { schema: oneOf(PAIR) }) member: Member,
    @Param('id', { schema: uuid }) id: string,
    @Param('action', { schema: oneOf(['redrive', 'discard']) }) action: string,
    @Body({ schema: Relayed }) body: object,
  ): Promise<unknown> {
    return relay(
      member,
      this.system[member].send('POST', `/ops/dead-letters/${id}/${action}`, { body }),
    );
  }

  @Post('payments/:id/resolve')
  @Replies(202, Relayed, 'Take a payment out of review')
  resolve(
    @Param('id', { schema: uuid }) id: string,
    @Body({ schema: Relayed }) body: object,
  ): Promise<unknown> {
    const request = { body, key: randomUUID() };
    return relay(
      'billing',
      this.system.billing.send('POST', `/ops/payments/${id}/resolve`, request),
    );
  }
}
