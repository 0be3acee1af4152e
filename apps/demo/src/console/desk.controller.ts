import type { PaymentView } from '@app/audit';
import { oneOf, Replies, uuid, type Page } from '@app/service';
import { Body, Controller, Get, Param, Post, UseGuards } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { PAIR, System, type Member } from '../system/system.js';
import type { Letter, Payment } from '../trace/trace.js';
import { BetweenScenarios } from './between-scenarios.guard.js';

/** The service that owns the thing says what is valid. */
const Relayed = z.looseObject({}).default({});

export type Review = PaymentView & Payment;

export interface Desk {
  deadLetters: Record<Member, Page<Letter>>;
  reviews: Page<Review>;
}

/** What waits for a person, and the `/ops` routes that deal with it. */
@ApiTags('console')
@Controller('console')
export class DeskController {
  constructor(private readonly system: System) {}

  @Get('desk')
  @Replies(200, Relayed, 'List the newest open dead letters and payments in review')
  async read(): Promise<Desk> {
    const newest = async <Item>(member: Member, path: string): Promise<Page<Item>> =>
      (await this.system[member].relay<Page<Item>>('GET', `${path}&limit=10`)).body;
    const [orders, billing, reviews] = await Promise.all([
      newest<Letter>('orders', '/ops/dead-letters?status=open'),
      newest<Letter>('billing', '/ops/dead-letters?status=open'),
      newest<PaymentView>('billing', '/payments?status=needs_review'),
    ]);
    const items = await Promise.all(reviews.items.map(({ id }) => this.payment(id)));
    return { deadLetters: { orders, billing }, reviews: { ...reviews, items } };
  }

  @Get('dead-letters/:service/:id')
  @Replies(200, Relayed, 'Read a dead letter, open or not')
  async letter(
    @Param('service', { schema: oneOf(PAIR) }) member: Member,
    @Param('id', { schema: uuid }) id: string,
  ): Promise<unknown> {
    return (await this.system[member].relay('GET', `/ops/dead-letters/${id}`)).body;
  }

  @Post('dead-letters/:service/:id/:action')
  @UseGuards(BetweenScenarios)
  @Replies(200, Relayed, 'Redrive or discard a dead letter')
  async close(
    @Param('service', { schema: oneOf(PAIR) }) member: Member,
    @Param('id', { schema: uuid }) id: string,
    @Param('action', { schema: oneOf(['redrive', 'discard']) }) action: string,
    @Body({ schema: Relayed }) body: object,
  ): Promise<unknown> {
    const path = `/ops/dead-letters/${id}/${action}`;
    return (await this.system[member].relay('POST', path, { body })).body;
  }

  @Get('payments/:id')
  @Replies(200, Relayed, 'Read a payment, with its attempts and the decisions about it')
  async payment(@Param('id', { schema: uuid }) id: string): Promise<Review> {
    return (await this.system.billing.relay<Review>('GET', `/payments/${id}`)).body;
  }

  @Post('payments/:id/resolve')
  @UseGuards(BetweenScenarios)
  @Replies(202, Relayed, 'Take a payment out of review')
  async resolve(
    @Param('id', { schema: uuid }) id: string,
    @Body({ schema: Relayed }) body: object,
  ): Promise<unknown> {
    const request = { body, key: randomUUID() };
    return (await this.system.billing.relay('POST', `/ops/payments/${id}/resolve`, request)).body;
  }
}
