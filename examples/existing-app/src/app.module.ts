import { InboxModule, inboxSchema } from '@app/inbox'; // +
import { KafkaModule, kafkaSchema } from '@app/kafka'; // +
import { OutboxModule, outboxSchema } from '@app/outbox'; // +
import { HealthModule, OperationsModule } from '@app/service'; // +
import { Module } from '@nestjs/common';
import { ConfigModule, ConfigService } from '@nestjs/config';
import { TypeOrmModule } from '@nestjs/typeorm';
import { AuthModule } from './auth/auth.module.js';
import { Wallets1799200000000 } from './migrations/1799200000000-wallets.js';
import { WalletsModule } from './wallets/wallets.module.js';

const schemas = [outboxSchema, inboxSchema, kafkaSchema]; // +

@Module({
  imports: [
    ConfigModule.forRoot({ isGlobal: true }),
    TypeOrmModule.forRootAsync({
      inject: [ConfigService],
      useFactory: (config: ConfigService) => ({
        type: 'postgres',
        url: config.getOrThrow<string>('DATABASE_URL'),
        autoLoadEntities: true,
        entities: schemas.flatMap((schema) => schema.entities), // +
        migrations: [Wallets1799200000000, ...schemas.flatMap((schema) => schema.migrations)], // +
        migrationsRun: true,
      }),
    }),
    OperationsModule.forRoot(), // +
    OutboxModule.forRoot(), // +
    InboxModule.forRoot(), // +
    KafkaModule.forRoot({ kafkaGroupId: 'wallets' }), // +
    HealthModule, // +
    AuthModule,
    WalletsModule,
  ],
})
export class AppModule {}
