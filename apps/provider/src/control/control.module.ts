import { inDemoMode } from '@app/service';
import { Module, type Type } from '@nestjs/common';
import { MovementsModule } from '../movements/movements.module.js';
import { ControlController } from './control.controller.js';
import { ControlService } from './control.service.js';
import { FaultsService } from './faults.service.js';
import { RecordsService } from './records.service.js';
import { SettleController } from './settle.controller.js';

@Module({
  imports: [MovementsModule],
  controllers: inDemoMode<Type>(ControlController, SettleController),
  providers: [ControlService, FaultsService, RecordsService],
  exports: [ControlService, FaultsService],
})
export class ControlModule {}
