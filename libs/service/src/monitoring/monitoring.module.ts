import { Module } from '@nestjs/common';
import { PeriodicTasks } from '../runtime/periodic-tasks.js';
import { Checks } from './checks.js';

/** Where the libraries register their health checks and background tasks. It has no routes. */
@Module({ providers: [Checks, PeriodicTasks], exports: [Checks, PeriodicTasks] })
export class MonitoringModule {}
