import { Global, Module } from '@nestjs/common';
import { CrashPointsController } from './crash-points/crash-points.controller.js';
import { RetentionController } from './health/retention.controller.js';
import { RetentionSettings } from './health/retention.js';
import { ClockSettings, inDemoMode } from './settings.js';

export * from './health/retention.js';

/** The `/ops` routes and settings that no single library owns. */
@Global()
@Module({
  controllers: [RetentionController, ...inDemoMode(CrashPointsController)],
  providers: [RetentionSettings, ClockSettings],
  exports: [RetentionSettings, ClockSettings],
})
export class OperationsModule {}
