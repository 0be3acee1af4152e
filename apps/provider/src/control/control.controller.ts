import { Database, paginate } from '@app/database';
import { PageQuery, Replies } from '@app/service';
import { Body, Controller, Delete, Get, Post, Put, Query } from '@nestjs/common';
import { z } from 'zod';
import { ByReference, MovementView, reference } from '../api/api.schemas.js';
import { Movement } from '../api/entities.js';
import { Changes, Control, Settings } from './control.js';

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
    private readonly control: Control,
    private readonly database: Database,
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
  @Replies(200, Ledger, 'Read the truth, without lag: only money that moved')
  async ledger(
    @Query({ schema: LedgerQuery }) query: z.output<typeof LedgerQuery>,
  ): Promise<object> {
    const { items, nextCursor } = await this.database.read((manager) =>
      paginate(manager, Movement, query),
    );
    const ofKind = (kind: string): Movement[] => items.filter((movement) => movement.kind === kind);
    return { charges: ofKind('charge'), refunds: ofKind('refund'), nextCursor };
  }

  @Post('expire-keys')
  @Replies(
    200,
    z.object({ expired: z.int() }),
    "Forget a reference's keys, as if their time had passed",
  )
  async expireKeys(@Body({ schema: ByReference }) body: ByReference): Promise<{ expired: number }> {
    const sql = 'DELETE FROM idempotency_keys WHERE reference = $1 RETURNING 1';
    return { expired: (await this.database.query(sql, [body.reference])).length };
  }
}
