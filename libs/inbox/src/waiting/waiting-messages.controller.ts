import { operationId } from '@app/events';
import {
  oneOf,
  OpsController,
  pageOf,
  PageQuery,
  Problem,
  Replies,
  uuid,
  type Page,
} from '@app/service';
import { Get, Param, Post, Query } from '@nestjs/common';
import { z } from 'zod';
import { WAITING_REASONS, WaitingMessageView } from './waiting-message.js';
import { WaitingOperationsService } from './waiting-operations.service.js';

const Listing = PageQuery.extend({
  reason: oneOf(WAITING_REASONS).optional(),
  operationId: operationId.optional(),
});
const Retried = z.object({ retried: z.int() });

@OpsController('waiting-messages')
export class WaitingMessagesController {
  constructor(private readonly waiting: WaitingOperationsService) {}

  @Get()
  @Replies(200, pageOf(WaitingMessageView), 'List the messages that wait for a retry or a time')
  list(
    @Query({ schema: Listing }) query: z.output<typeof Listing>,
  ): Promise<Page<WaitingMessageView>> {
    return this.waiting.list(query);
  }

  @Post('retry')
  @Replies(202, Retried, 'Retry every failing message now')
  async retryAll(): Promise<z.output<typeof Retried>> {
    return { retried: await this.waiting.retryNow() };
  }

  @Post(':id/retry')
  @Replies(202, Retried, 'Retry a failing message now. 409 if it waits for another reason')
  async retry(@Param('id', { schema: uuid }) id: string): Promise<z.output<typeof Retried>> {
    const { reason } = await this.find(id);
    if (reason !== 'retrying') throw new Problem(409, `It has not failed. It is ${reason}`);
    return { retried: await this.waiting.retryNow(id) };
  }

  @Post(':id/park')
  @Replies(200, WaitingMessageView, 'Make it a `failed` dead letter now, so that its key goes on')
  async park(@Param('id', { schema: uuid }) id: string): Promise<WaitingMessageView> {
    const message = await this.find(id);
    await this.waiting.park(id);
    return message;
  }

  private async find(id: string): Promise<WaitingMessageView> {
    const [message] = (await this.waiting.list({ id, limit: 1 })).items;
    if (!message) throw new Problem(404, 'id: No such waiting message');
    return message;
  }
}
