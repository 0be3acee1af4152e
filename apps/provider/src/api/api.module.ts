import { Module } from '@nestjs/common';
import { ControlModule } from '../control/control.module.js';
import { ApiController } from './api.controller.js';
import { KeysService } from './keys.service.js';
import { ProcessorService } from './processor.service.js';

@Module({
  imports: [ControlModule],
  controllers: [ApiController],
  providers: [KeysService, ProcessorService],
})
export class ApiModule {}
