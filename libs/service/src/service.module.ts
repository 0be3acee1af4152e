import { Global, Module } from '@nestjs/common';
import { TerminusModule } from '@nestjs/terminus';
import { Chores } from './chores.js';
import { Checks } from './health/checks.js';
import { HealthController } from './health/health.controller.js';
import { MetricsController } from './metrics.js';

/** What every service has: health, metrics and background chores. */
@Global()
@Module({
  imports: [TerminusModule.forRoot({ logger: false })],
  controllers: [HealthController, MetricsController],
  providers: [Checks, Chores],
  exports: [Checks, Chores],
})
export class ServiceModule {}
