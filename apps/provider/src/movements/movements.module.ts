import { Module } from '@nestjs/common';
import { EventsService } from './events.service.js';
import { MovementsService } from './movements.service.js';
import { WebhooksService } from './webhooks.service.js';

@Module({
  providers: [MovementsService, EventsService, WebhooksService],
  exports: [MovementsService, EventsService],
})
export class MovementsModule {}
