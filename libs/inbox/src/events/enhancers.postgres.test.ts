import { defineEvent } from '@app/events';
import { HealthModule } from '@app/service';
import {
  Body,
  Catch,
  Controller,
  Get,
  Injectable,
  Post,
  UnauthorizedException,
  ValidationPipe,
} from '@nestjs/common';
import { APP_FILTER, APP_GUARD, Reflector } from '@nestjs/core';
import { IsInt } from 'class-validator';
import { beforeEach, describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { libraries, ownDataSource, plainApp } from '../../../../test/support/plain-app.js';
import { NonRetryableError } from '../core/non-retryable.error.js';
import { Idempotency, Idempotent, type IdempotentRequest } from '../http/idempotency.js';
import { Inbox } from './inbox.decorator.js';

// An Express app's own global guards, pipes and filters, beside the inbox.

const schema = z.object({ id: z.string() });
const Rang = defineEvent({ type: 'bell.rang', aggregate: 'bells', schema, key: ({ id }) => id });
const handle = vi.fn();
beforeEach(() => void handle.mockReset());

class RingDto {
  @IsInt() times!: number;
}

@Controller('bells')
class Bells {
  constructor(private readonly idempotency: Idempotency) {}

  @Get()
  list() {
    return handle() ?? [];
  }

  @Post()
  ring(@Idempotent() request: IdempotentRequest, @Body() dto: RingDto) {
    const work = () => handle() ?? dto;
    return this.idempotency.once(request, { scope: 'POST /bells', intent: dto, work });
  }

  @Inbox(Rang, { scope: 'bells.rang', intent: ({ id }) => id })
  rang(event: z.output<typeof schema>) {
    return handle(event);
  }
}

/** The guard of the authentication guide of NestJS, with one fixed token in place of a JWT. */
@Injectable()
class AuthGuard {
  constructor(private readonly reflector: Reflector) {}

  canActivate(context) {
    const targets = [context.getHandler(), context.getClass()];
    if (this.reflector.getAllAndOverride('isPublic', targets)) return true;
    if (context.switchToHttp().getRequest().headers?.authorization === 'Bearer jwt') return true;
    throw new UnauthorizedException();
  }
}

const start = async (parts = {}, inbox = {}) =>
  plainApp({
    imports: [await ownDataSource(), ...libraries(inbox), HealthModule],
    controllers: [Bells],
    ...parts,
  });

describe('a global guard', () => {
  const providers = [{ provide: APP_GUARD, useClass: AuthGuard }];

  test("closes the app's routes, and lets health, metrics, /ops and events pass", async () => {
    const { api, apply } = await start({ providers });
    const statusOf = async (path, headers?) => (await api.send('GET', path, { headers })).status;
    const signedIn = { authorization: 'Bearer jwt' };

    expect(await statusOf('/bells')).toBe(401);
    expect(await statusOf('/ops/dead-letters', signedIn)).toBe(401);
    for (const path of ['/health/live', '/health/ready', '/metrics', '/ops/dead-letters']) {
      expect(await statusOf(path), path).toBe(200);
    }
    await apply(Rang, { id: 'a' });
    expect(handle.mock.calls).toEqual([[{ id: 'a' }]]);
    expect(await statusOf('/bells', signedIn)).toBe(200);
  });

  test('sees events if the app asks for inheritAppConfig', async () => {
    const { apply } = await start({ providers, inheritAppConfig: true });
    await expect(apply(Rang, { id: 'a' })).rejects.toThrow(UnauthorizedException);
    expect(handle).not.toHaveBeenCalled();
  });
});

test('a global ValidationPipe checks DTOs, and leaves keys and events alone', async () => {
  const pipe = new ValidationPipe({
    whitelist: true,
    transform: true,
    validateCustomDecorators: true,
  });
  const configure = (app) => app.useGlobalPipes(pipe);
  const { api, apply } = await start({ configure, inheritAppConfig: true });

  expect(await api.send('POST', '/bells', { key: 'k', body: { times: 'x' } })).toMatchObject({
    status: 400,
    body: { message: ['times must be an integer number'] },
  });
  expect(await api.post('/bells', { times: 2, extra: 1 }, 'k')).toEqual({ times: 2 });
  await apply(Rang, { id: 'a' });
  expect(handle).toHaveBeenLastCalledWith({ id: 'a' });
});

describe('errors', () => {
  test('onError gets what a handler throws, and learns whether it will be retried', async () => {
    const onError = vi.fn();
    const { deliver } = await start({}, { onError });
    const [passing, final] = [new Error('Not now'), new NonRetryableError('Never')];
    handle.mockImplementation(({ id }) => Promise.reject(id === 'a' ? passing : final));

    const about = { type: 'bell.rang', scope: 'bells.rang', occurrence: expect.any(Object) };
    const [first, second] = [await deliver(Rang, { id: 'a' }), await deliver(Rang, { id: 'b' })];
    expect(onError).toHaveBeenCalledWith(passing, {
      ...about,
      operationId: first.id,
      willRetry: true,
    });
    expect(onError).toHaveBeenCalledWith(final, {
      ...about,
      operationId: second.id,
      willRetry: false,
    });
  });

  test('a message that is refused reaches onError, and is parked even if onError throws', async () => {
    const onError = vi.fn().mockRejectedValue(new Error('The reporter is down'));
    const { api, deliver } = await start({}, { onError });
    await deliver(Rang, { id: 7 });

    expect(onError.mock.calls).toMatchObject([
      [expect.any(NonRetryableError), { willRetry: false }],
    ]);
    expect((await api.get('/ops/dead-letters')).items).toMatchObject([{ reason: 'invalid' }]);
  });

  test("the app's own filter gets the errors of requests, and cannot swallow an event's", async () => {
    const caught: any[] = [];
    @Catch()
    class OwnFilter {
      catch(error, host) {
        caught.push(error);
        if (host.getType() === 'http') host.switchToHttp().getResponse().status(418).send();
      }
    }
    const providers = [{ provide: APP_FILTER, useClass: OwnFilter }];
    const { api, apply } = await start({ providers, inheritAppConfig: true });
    const bug = new Error('A bug');
    handle.mockRejectedValue(bug);

    expect((await api.send('POST', '/bells', { key: 'k', body: {} })).status).toBe(418);
    expect((await api.send('POST', '/bells', { body: {} })).status).toBe(418);
    await expect(apply(Rang, { id: 'a' })).rejects.toBe(bug);
    expect(caught).toEqual([bug, expect.objectContaining({ status: 400 })]);
  });
});
