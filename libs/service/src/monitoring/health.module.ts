import { Module } from '@nestjs/common';
import { TerminusModule } from '@nestjs/terminus';
import { HealthController } from './health.controller.js';
import { MetricsController } from './metrics.js';
import { MonitoringModule } from './monitoring.module.js';

/** `/health/*` and `/metrics`. They need no token. */
@Module({
  imports: [TerminusModule.forRoot({ logger: false }), MonitoringModule],
  controllers: [HealthController, MetricsController],
  exports: [MonitoringModule],
})
export class HealthModule {}
