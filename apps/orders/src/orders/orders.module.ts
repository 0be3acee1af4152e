import { Module } from '@nestjs/common';
import { OrderMetrics } from './order.metrics.js';
import { OrderSettings } from './order.settings.js';
import { OrdersController } from './orders.controller.js';
import { OrdersService } from './orders.service.js';
import { OutcomesService } from './outcomes.service.js';
import { PaymentEventsController } from './payment-events.controller.js';
import { RemindersService } from './reminders.service.js';

@Module({
  controllers: [OrdersController, PaymentEventsController],
  providers: [OrdersService, OutcomesService, RemindersService, OrderMetrics, OrderSettings],
})
export class OrdersModule {}
