import { oneOf, Replies } from '@app/service';
import { Body, Controller, Post } from '@nestjs/common';
import { z } from 'zod';
import { ByReference, MovementView, reference } from '../api/api.schemas.js';
import type { Movement } from '../api/entities.js';
import { EventsService } from '../movements/events.service.js';
import { MovementsService } from '../movements/movements.service.js';

const Settle = z
  .strictObject({
    reference,
    kind: oneOf(['charge', 'refund']),
    outcome: oneOf(['succeeded', 'failed']),
    webhook: z.boolean().default(true).meta({ description: 'With false, the webhook is lost' }),
  })
  .meta({ example: { reference: 'order-1', kind: 'charge', outcome: 'succeeded' } });

/** Acts as the bank, and as the network between the provider and its client. */
@Controller('control')
export class SettleController {
  constructor(
    private readonly movements: MovementsService,
    private readonly events: EventsService,
  ) {}

  @Post('settle')
  @Replies(200, MovementView, 'End an open charge, complete one that got a 500, or fail a refund')
  settle(@Body({ schema: Settle }) settlement: z.output<typeof Settle>): Promise<Movement> {
    return this.movements.settle(settlement);
  }

  @Post('resend-events')
  @Replies(200, z.object({ delivered: z.int() }), "Send a reference's webhooks again, newest first")
  async resend(
    @Body({ schema: ByReference }) body: z.output<typeof ByReference>,
  ): Promise<{ delivered: number }> {
    return { delivered: await this.events.resend(body.reference) };
  }
}
