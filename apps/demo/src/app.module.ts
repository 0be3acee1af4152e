import { DatabaseModule } from '@app/database';
import { KafkaAdmin, KafkaSettings } from '@app/kafka';
import { inDemoMode, ServiceModule } from '@app/service';
import { Module } from '@nestjs/common';
import { ConsoleController } from './console/console.controller.js';
import { DeskController } from './console/desk.controller.js';
import { Faults } from './console/faults.js';
import { Load } from './console/load.js';
import { OrdersController } from './console/orders.controller.js';
import { Page } from './console/page.js';
import { SameSite } from './console/same-site.js';
import { naiveSchema } from './scenarios/naive/tables.js';
import { Runner } from './scenarios/runner.js';
import { ScenariosController } from './scenarios/scenarios.controller.js';
import { Broker } from './system/broker.js';
import { DemoSettings, System } from './system/system.js';
import { TraceController } from './trace/trace.controller.js';
import { Tracer } from './trace/tracer.js';

@Module({
  // It asks for no token. It holds the services' tokens, and `SameSite` says who may use them.
  imports: [ServiceModule.forRoot({ tokens: {} }), DatabaseModule.register([naiveSchema])],
  controllers: inDemoMode<new (...needs: never[]) => object>(
    ScenariosController,
    TraceController,
    ConsoleController,
    OrdersController,
    DeskController,
  ),
  providers: [
    DemoSettings,
    KafkaSettings,
    KafkaAdmin,
    System,
    Broker,
    Tracer,
    Runner,
    Load,
    Faults,
    SameSite,
    ...inDemoMode(Page),
  ],
})
export class AppModule {}
