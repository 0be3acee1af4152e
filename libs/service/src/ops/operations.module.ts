import { Module } from '@nestjs/common';
import { configurable, provideSettings } from '../config/configurable.js';
import { inDemoMode } from '../config/settings.js';
import { MonitoringModule } from '../monitoring/monitoring.module.js';
import { CrashPointsController } from './crash-points.controller.js';
import { OpsSettings } from './ops-controller.decorator.js';
import { RetentionController } from './retention.controller.js';

/** The token that guards `/ops`, and the routes there that no single library owns. */
@Module({
  imports: [MonitoringModule],
  controllers: [RetentionController, ...inDemoMode(CrashPointsController)],
  providers: [provideSettings(OpsSettings)],
  exports: [OpsSettings, MonitoringModule],
})
export class OperationsModule extends configurable(OpsSettings) {}
