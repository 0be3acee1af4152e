import { DatabaseModule } from '@app/database';
import { ServiceModule } from '@app/service';
import { Module } from '@nestjs/common';
import { ApiModule } from './api/api.module.js';
import { ControlModule } from './control/control.module.js';
import { schemas } from './schemas.js';

@Module({
  imports: [
    ServiceModule.forRoot({ tokens: { '/': 'PROVIDER_TOKEN' } }),
    DatabaseModule.register(schemas),
    ApiModule,
    ControlModule,
  ],
})
export class AppModule {}
