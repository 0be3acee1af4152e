import { messageOf, Problem, Public, Replies } from '@app/service';
import { Controller, Param, Post, Req, type RawBodyRequest } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import type { IncomingMessage } from 'node:http';
import { z } from 'zod';
import type { Hint } from '../provider.js';
import { Routes } from '../routes.js';
import { NewsService } from './news.service.js';

/** A signature takes the place of a token here. */
@ApiTags('webhooks')
@Public()
@Controller('provider-webhooks')
export class WebhooksController {
  constructor(
    private readonly routes: Routes,
    private readonly news: NewsService,
  ) {}

  @Post(':provider')
  @Replies(200, z.object({ received: z.literal(true) }), "Take a provider's signed event")
  async receive(
    @Param('provider') name: string,
    @Req() { rawBody, headers }: RawBodyRequest<IncomingMessage>,
  ): Promise<{ received: true }> {
    const provider = this.routes.providers.find((each) => each.name === name);
    if (!provider?.readWebhook) throw new Problem(404, 'provider: None of that name has webhooks');
    if (!rawBody) throw new Problem(400, 'Body: Is missing, or the app does not keep `rawBody`');
    let hints: Hint[];
    try {
      hints = provider.readWebhook(rawBody, headers);
    } catch (error) {
      throw new Problem(400, messageOf(error));
    }
    await this.news.receive(provider, 'webhook', hints);
    return { received: true };
  }
}
