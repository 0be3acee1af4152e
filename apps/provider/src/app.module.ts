import { DatabaseModule } from '@app/database';
import { Module } from '@nestjs/common';
import { ApiModule } from './api/api.module.js';
import { ControlModule } from './control/control.module.js';
import { schemas } from './schemas.js';

@Module({ imports: [DatabaseModule.register(schemas), ApiModule, ControlModule] })
export class AppModule {}
