import { inDemoMode } from '@app/service';
import { Module } from '@nestjs/common';
import { ControlController } from './control.controller.js';
import { ControlService } from './control.service.js';
import { FaultsService } from './faults.service.js';
import { RecordsService } from './records.service.js';

@Module({
  controllers: inDemoMode(ControlController),
  providers: [ControlService, FaultsService, RecordsService],
  exports: [ControlService, FaultsService],
})
export class ControlModule {}
