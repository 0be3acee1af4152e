import { Database } from '@app/database';
import { pageOf, Problem, Replies, type Page } from '@app/service';
import {
  Body,
  Controller,
  createParamDecorator,
  Get,
  Param,
  Post,
  Query,
  Res,
  UseGuards,
} from '@nestjs/common';
import { ApiHeader } from '@nestjs/swagger';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { LessThanOrEqual } from 'typeorm';
import type { z } from 'zod';
import { Control } from '../control/control.js';
import { Faults } from '../control/faults.js';
import {
  ByReference,
  ContractView,
  key,
  MovementView,
  NewCharge,
  NewRefund,
  StoredView,
} from './api.schemas.js';
import { Movement } from './entities.js';
import { Keys, type Result } from './keys.js';
import { failure, Processor } from './processor.js';

const KeyHeader = ApiHeader({
  name: 'Idempotency-Key',
  required: true,
  schema: { type: 'string', maxLength: 64, example: 'my-first-key' },
});

const Key = createParamDecorator((_: unknown, context): string => {
  const given = context.switchToHttp().getRequest<FastifyRequest>().headers['idempotency-key'];
  const { data, error } = key.safeParse(given ?? '');
  if (error)
    throw Problem.invalid(
      error.issues.map(({ message }) => ({ path: ['Idempotency-Key'], message })),
    );
  return data;
});

@UseGuards(Faults)
@Controller('v1')
export class ApiController {
  constructor(
    private readonly processor: Processor,
    private readonly keys: Keys,
    private readonly control: Control,
    private readonly database: Database,
  ) {}

  @Post('charges')
  @KeyHeader
  @Replies(
    201,
    MovementView,
    'Charge. 402: declined. 409: in flight. 410: key closed. 422: key reused',
  )
  charge(
    @Key() id: string,
    @Body({ schema: NewCharge }) charge: NewCharge,
    @Res() reply: FastifyReply,
  ): Promise<void> {
    return this.processor.process(id, charge, reply);
  }

  @Post('refunds')
  @KeyHeader
  @Replies(201, MovementView, 'Refund a charge in full, under the same contract')
  refund(
    @Key() id: string,
    @Body({ schema: NewRefund }) refund: NewRefund,
    @Res() reply: FastifyReply,
  ): Promise<void> {
    return this.processor.process(id, refund, reply);
  }

  @Get('operations/:key')
  @Replies(200, StoredView, 'Look up the reply that a key holds')
  async lookup(@Param('key', { schema: key }) id: string): Promise<StoredView> {
    const result = await this.keys.lookup(id);
    if (!result) throw new Problem(404, 'key: Holds no result');
    return toView(result);
  }

  @Post('operations/:key/close')
  @Replies(200, StoredView, 'Return the reply that a key holds, or else bar the key')
  async close(@Param('key', { schema: key }) id: string): Promise<StoredView> {
    const closed = { request: null, reference: null, ...failure(410, 'The key has been closed') };
    return toView((await this.keys.use(id, () => () => closed)).result);
  }

  @Get('charges')
  @Replies(200, pageOf(MovementView), 'Find charges by reference. It outlives keys, but lags')
  charges(@Query({ schema: ByReference }) { reference }: ByReference): Promise<Page<Movement>> {
    return this.search('charge', reference);
  }

  @Get('refunds')
  @Replies(200, pageOf(MovementView), 'Find refunds by reference. It outlives keys, but lags')
  refunds(@Query({ schema: ByReference }) { reference }: ByReference): Promise<Page<Movement>> {
    return this.search('refund', reference);
  }

  @Get('contract')
  @Replies(200, ContractView, 'Read for how long keys are kept, and how far a search lags')
  contract(): z.output<typeof ContractView> {
    return ContractView.parse(this.control.settings);
  }

  private async search(kind: Movement['kind'], reference: string): Promise<Page<Movement>> {
    const createdAt = LessThanOrEqual(new Date(Date.now() - this.control.settings.lookupLagMs));
    const items = await this.database.read((manager) =>
      manager.find(Movement, { where: { kind, reference, createdAt }, order: { id: 'DESC' } }),
    );
    return { items, nextCursor: null };
  }
}

function toView({ request, status, body }: Result): StoredView {
  return { closed: request === null, status, body };
}
