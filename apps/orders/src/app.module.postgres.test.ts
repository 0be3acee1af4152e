import {
  Body,
  Catch,
  Controller,
  Post,
  StandardSchemaValidationPipe,
  ValidationPipe,
} from '@nestjs/common';
import { APP_FILTER, APP_PIPE } from '@nestjs/core';
import { IsInt } from 'class-validator';
import { describe, expect, test } from 'vitest';
import { PLATFORMS, startTestingModule } from '../../../test/support/testing-module.js';
import { AppModule } from './app.module.js';

const order = {
  customerId: 'cus_1',
  currency: 'EUR',
  paymentMethod: 'pm_ok',
  items: [{ sku: 'book', quantity: 2, unitPrice: 1250 }],
};

class RatingDto {
  @IsInt() stars!: number;
}

@Controller('ratings')
class Ratings {
  @Post()
  rate(@Body() dto: RatingDto) {
    return dto;
  }
}

async function expectOrdersToWork(api) {
  const placed = await api.post('/orders', order, 'key');
  expect(placed).toMatchObject({ status: 'pending', total: 2500 });
  expect(await api.post('/orders', order, 'key')).toEqual(placed);
  expect(await api.get(`/orders/${placed.id}`)).toMatchObject({ id: placed.id });
  expect((await api.get('/orders?limit=1&status=PENDING')).items).toHaveLength(1);
  expect(
    await api.send('POST', '/orders', { key: 'k', body: { ...order, items: [] } }),
  ).toMatchObject({
    status: 400,
    body: { errors: [{ field: 'items' }] },
  });
}

describe.for(PLATFORMS)("in Nest's testing module on %s, with Kafka down", (platform) => {
  test('orders has its tokens, validation, problems and health, as in production', async () => {
    const api = await startTestingModule({ imports: [AppModule] }, platform);
    const statusOf = async (...request) => (await api.send(...request)).status;

    await expectOrdersToWork(api);
    const stranger = { headers: { authorization: undefined } };
    expect(await statusOf('GET', '/orders', stranger)).toBe(401);
    expect(await statusOf('GET', '/ops/dead-letters', stranger)).toBe(401);
    expect(await statusOf('GET', '/ops/dead-letters')).toBe(200);
    expect(await statusOf('GET', '/health/ready', stranger)).toBe(200);
    expect(await statusOf('GET', '/nowhere')).toBe(404);
    expect(await api.send('POST', '/orders', { key: 'k', body: '{' })).toMatchObject({
      status: 400,
      headers: { 'content-type': expect.stringContaining('application/problem+json') },
    });
    const large = { key: 'k', body: { text: 'x'.repeat(300_000) } };
    expect(await statusOf('POST', '/orders', large)).toBe(413);
  });

  test("global validation pipes work beside its routes, and keep their fields' messages", async () => {
    const useValue = new ValidationPipe({ whitelist: true, transform: true });
    const api = await startTestingModule(
      {
        imports: [AppModule],
        controllers: [Ratings],
        providers: [{ provide: APP_PIPE, useValue }],
      },
      platform,
      (app) => app.useGlobalPipes(new StandardSchemaValidationPipe()),
    );

    await expectOrdersToWork(api);
    expect(await api.post('/ratings', { stars: 5, extra: 1 })).toEqual({ stars: 5 });
    expect(await api.send('POST', '/ratings', { body: { stars: 'x' } })).toMatchObject({
      status: 400,
      body: { message: ['stars must be an integer number'] },
    });
  });

  test("the app's own exception filter gets the errors of requests", async () => {
    @Catch()
    class OwnFilter {
      catch(error, host) {
        host.switchToHttp().getResponse().status(418).send({ caught: error.message });
      }
    }
    const providers = [{ provide: APP_FILTER, useClass: OwnFilter }];
    const api = await startTestingModule({ imports: [AppModule], providers }, platform);

    expect(await api.send('GET', '/orders/7')).toMatchObject({
      status: 418,
      body: { caught: expect.stringContaining('id') },
    });
  });
});
