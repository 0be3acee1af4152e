import {
  Controller,
  Get,
  UnprocessableEntityException,
  ValidationPipe,
  type Type,
} from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { Transport, type KafkaContext } from '@nestjs/microservices';
import { ExpressAdapter } from '@nestjs/platform-express';
import { TypeOrmModule } from '@nestjs/typeorm';
import * as transformerPackage from 'class-transformer';
import * as validatorPackage from 'class-validator';
import { hash } from 'node:crypto';
import type { Server } from 'node:http';
import type { EntityManager } from 'typeorm';
import { variable } from '../common.js';
import * as entities from './entities.js';

const { AppliedOperation } = entities;

/** Returns the earlier claim, if there is one. */
export async function claim(
  manager: EntityManager,
  key: { scope: string; operationId: string },
  intent: object,
): Promise<entities.AppliedOperation | undefined> {
  const fingerprint = hash('sha256', JSON.stringify(intent));
  const { raw } = await manager
    .createQueryBuilder()
    .insert()
    .into(AppliedOperation)
    .values({ ...key, fingerprint })
    .orIgnore()
    .returning('operation_id')
    .updateEntity(false)
    .execute();
  if ((raw as unknown[]).length > 0) return undefined;
  const earlier = await manager.findOneByOrFail(AppliedOperation, key);
  if (earlier.fingerprint !== fingerprint) throw new UnprocessableEntityException();
  return earlier;
}

export function header(context: KafkaContext, name: string): string {
  return String(context.getMessage().headers?.[name]);
}

@Controller('health')
class HealthController {
  @Get('ready')
  ready(): void {}
}

class AppModule {}

/** NestJS as its documentation sets it up: Express, `ValidationPipe` and the Kafka transport. */
export async function serve(controller: Type): Promise<void> {
  const database = TypeOrmModule.forRoot({
    type: 'postgres',
    url: variable('DATABASE_URL'),
    entities: Object.values(entities),
    installExtensions: false,
  });
  const app = await NestFactory.create(
    { module: AppModule, imports: [database], controllers: [controller, HealthController] },
    new ExpressAdapter(),
  );
  // Nest is in the root install, from where it cannot find these two by itself.
  app.useGlobalPipes(new ValidationPipe({ whitelist: true, validatorPackage, transformerPackage }));
  app.connectMicroservice(
    {
      transport: Transport.KAFKA,
      options: {
        client: { brokers: [variable('KAFKA_BROKERS')] },
        consumer: { groupId: variable('KAFKA_GROUP_ID') },
        subscribe: { fromBeginning: true },
        run: { partitionsConsumedConcurrently: 6 },
      },
    },
    { inheritAppConfig: true },
  );
  await app.init();
  await app.startAllMicroservices();
  const server = (await app.listen(variable('PORT'), variable('HOST'))) as Server;
  server.keepAliveTimeout = 72_000; // As Fastify has it.
}
