import { PageQuery, Replies } from '@app/service';
import { Body, Controller, Delete, Get, Post, Put, Query } from '@nestjs/common';
import { z } from 'zod';
import { ByReference, MovementView, reference } from '../api/api.schemas.js';
import { Changes, ControlService, Settings } from './control.service.js';
import { FaultsService } from './faults.service.js';
import { RecordsService } from './records.service.js';

const LedgerQuery = PageQuery.extend({
  reference: reference.optional(),
  limit: z.coerce.number().int().min(1).max(10_000).default(10_000),
});
const Ledger = z.object({
  charges: z.array(MovementView),
  refunds: z.array(MovementView),
  nextCursor: z.string().nullable(),
});

@Controller('control')
export class ControlController {
  constructor(
    private readonly control: ControlService,
    private readonly faults: FaultsService,
    private readonly records: RecordsService,
  ) {}

  @Get()
  @Replies(200, Settings, 'Read how the provider behaves')
  read(): Settings {
    return this.control.settings;
  }

  @Put()
  @Replies(200, Settings, 'Change the settings that are given, and keep the rest')
  change(@Body({ schema: Changes }) changes: z.output<typeof Changes>): Promise<Settings> {
    return this.control.change(changes);
  }

  @Delete()
  @Replies(200, Settings, 'Put every setting back to its default')
  reset(): Promise<Settings> {
    return this.control.change();
  }

  @Get('ledger')
  @Replies(200, Ledger, 'Read the truth, without lag: only money that has moved and stayed moved')
  ledger(@Query({ schema: LedgerQuery }) query: z.output<typeof LedgerQuery>): Promise<object> {
    return this.records.ledger(query);
  }

  @Post('expire-keys')
  @Replies(
    200,
    z.object({ expired: z.int() }),
    "Forget a reference's keys, as if their time had passed",
  )
  async expireKeys(
    @Body({ schema: ByReference }) { reference }: z.output<typeof ByReference>,
  ): Promise<{ expired: number }> {
    return { expired: await this.records.expireKeys(reference) };
  }

  @Post('repair-gateway')
  @Replies(
    200,
    z.object({ repaired: z.int() }),
    'Let the references that pm_always_bad_gateway has failed so far through',
  )
  repairGateway(): { repaired: number } {
    return { repaired: this.faults.repairGateway() };
  }
}
