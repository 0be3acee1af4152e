import { pageOf, Replies, uuid, type Page } from '@app/service';
import { Controller, Get, Param, Post, Query, UseGuards } from '@nestjs/common';
import type { z } from 'zod';
import { ByReference, EventList, EventQuery, MovementView } from '../api/api.schemas.js';
import type { Movement } from '../api/entities.js';
import { ControlService } from '../control/control.service.js';
import { FaultsService } from '../control/faults.service.js';
import { EventsService, type EventPage } from './events.service.js';
import { MovementsService } from './movements.service.js';

@UseGuards(FaultsService)
@Controller('v1')
export class MovementsController {
  constructor(
    private readonly movements: MovementsService,
    private readonly events: EventsService,
    private readonly faults: FaultsService,
    private readonly control: ControlService,
  ) {}

  @Get('charges')
  @Replies(200, pageOf(MovementView), 'Find charges by reference. It outlives keys, but lags')
  charges(
    @Query({ schema: ByReference }) { reference }: z.output<typeof ByReference>,
  ): Promise<Page<Movement>> {
    return this.search('charge', reference);
  }

  @Get('refunds')
  @Replies(200, pageOf(MovementView), 'Find refunds by reference. It outlives keys, but lags')
  refunds(
    @Query({ schema: ByReference }) { reference }: z.output<typeof ByReference>,
  ): Promise<Page<Movement>> {
    return this.search('refund', reference);
  }

  @Get('movements/:id')
  @Replies(200, MovementView, 'Read a charge or refund, without lag')
  read(@Param('id', { schema: uuid }) id: string): Promise<Movement> {
    return this.movements.read(id);
  }

  @Post('movements/:id/cancel')
  @Replies(200, MovementView, 'Fail a charge that waits for the customer. No other changes')
  cancel(@Param('id', { schema: uuid }) id: string): Promise<Movement> {
    return this.movements.endAction(id, 'It was cancelled');
  }

  @Post('movements/:id/authenticate')
  @Replies(200, MovementView, 'Complete a charge as its customer')
  authenticate(@Param('id', { schema: uuid }) id: string): Promise<Movement> {
    return this.movements.endAction(id);
  }

  @Get('events')
  @Replies(200, EventList, 'List events, oldest first')
  listEvents(@Query({ schema: EventQuery }) query: EventQuery): Promise<EventPage> {
    return this.events.list(query);
  }

  private async search(kind: Movement['kind'], reference: string): Promise<Page<Movement>> {
    this.faults.passGateway({ reference });
    const until = new Date(Date.now() - this.control.settings.lookupLagMs);
    return { items: await this.movements.search(kind, reference, until), nextCursor: null };
  }
}
