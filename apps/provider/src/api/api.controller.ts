import { Problem, Replies } from '@app/service';
import {
  Body,
  Controller,
  createParamDecorator,
  Get,
  Param,
  Post,
  Res,
  UseGuards,
} from '@nestjs/common';
import { ApiHeader } from '@nestjs/swagger';
import type { FastifyReply, FastifyRequest } from 'fastify';
import type { z } from 'zod';
import { ControlService } from '../control/control.service.js';
import { FaultsService } from '../control/faults.service.js';
import {
  ContractView,
  key,
  KEY,
  MovementView,
  NewCharge,
  NewRefund,
  StoredView,
} from './api.schemas.js';
import { ProcessorService } from './processor.service.js';

const KeyHeader = ApiHeader({
  name: 'Idempotency-Key',
  required: true,
  schema: { type: 'string', pattern: KEY.source, example: 'my-first-key' },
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

@UseGuards(FaultsService)
@Controller('v1')
export class ApiController {
  constructor(
    private readonly processor: ProcessorService,
    private readonly control: ControlService,
  ) {}

  @Post('charges')
  @KeyHeader
  @Replies(
    201,
    MovementView,
    'Charge. 202: not final. 402: declined. 409: in flight. 410: key closed. 422: key reused',
  )
  charge(
    @Key() id: string,
    @Body({ schema: NewCharge }) charge: z.output<typeof NewCharge>,
    @Res() reply: FastifyReply,
  ): Promise<void> {
    return this.processor.process(id, charge, reply);
  }

  @Post('refunds')
  @KeyHeader
  @Replies(201, MovementView, 'Refund a charge in full, under the same contract')
  refund(
    @Key() id: string,
    @Body({ schema: NewRefund }) refund: z.output<typeof NewRefund>,
    @Res() reply: FastifyReply,
  ): Promise<void> {
    return this.processor.process(id, refund, reply);
  }

  @Get('operations/:key')
  @Replies(200, StoredView, 'Look up the reply that a key holds')
  lookup(@Param('key', { schema: key }) id: z.output<typeof key>): Promise<StoredView> {
    return this.processor.lookup(id);
  }

  @Post('operations/:key/close')
  @Replies(200, StoredView, 'Return the reply that a key holds, or else bar the key')
  close(@Param('key', { schema: key }) id: z.output<typeof key>): Promise<StoredView> {
    return this.processor.close(id);
  }

  @Get('contract')
  @Replies(200, ContractView, 'Read for how long keys are kept, and how far a search lags')
  contract(): z.output<typeof ContractView> {
    return ContractView.parse(this.control.settings);
  }
}
