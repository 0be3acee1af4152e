import { Module } from '@nestjs/common';
import { ControlModule } from '../control/control.module.js';
import { MovementsController } from '../movements/movements.controller.js';
import { MovementsModule } from '../movements/movements.module.js';
import { ApiController } from './api.controller.js';
import { KeysService } from './keys.service.js';
import { ProcessorService } from './processor.service.js';

@Module({
  imports: [ControlModule, MovementsModule],
  controllers: [ApiController, MovementsController],
  providers: [KeysService, ProcessorService],
})
export class ApiModule {}
