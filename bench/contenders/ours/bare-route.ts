// The floor for intake: Nest on Fastify, parsing an order and answering with it.
import { Body, Controller, Get, Module, Post } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { randomUUID } from 'node:crypto';
import { variable } from '../common.js';

@Controller()
class BareController {
  @Post('orders')
  place(@Body() order: object): object {
    return { id: randomUUID(), ...order };
  }

  @Get('health/ready')
  ready(): void {}
}

@Module({ controllers: [BareController] })
class AppModule {}

const app = await NestFactory.create(AppModule, new FastifyAdapter());
await app.listen(variable('PORT'), variable('HOST'));
