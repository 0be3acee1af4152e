import { DatabaseModule } from '@app/database';
import { inDemoMode } from '@app/service';
import { Module } from '@nestjs/common';
import { ApiController } from './api/api.controller.js';
import { Keys } from './api/keys.js';
import { Processor } from './api/processor.js';
import { ControlController } from './control/control.controller.js';
import { Control } from './control/control.js';
import { Faults } from './control/faults.js';
import { schemas } from './schemas.js';

@Module({
  imports: [DatabaseModule.register(schemas)],
  providers: [Control, Faults, Keys, Processor],
  controllers: [ApiController, ...inDemoMode(ControlController)],
})
export class AppModule {}
