import { OpsController, pageOf, PageQuery, Problem, Replies, text, type Page } from '@app/service';
import { Body, Get, Post, Query } from '@nestjs/common';
import { z } from 'zod';
import { Recoveries, RecoveryView } from './recoveries.js';

const Decision = z.strictObject({ reason: text(500) }).meta({
  example: { reason: "The missing orders were entered again from the provider's statement" },
});

@OpsController('recoveries')
export class RecoveriesController {
  constructor(private readonly recoveries: Recoveries) {}

  @Get()
  @Replies(200, pageOf(RecoveryView), 'List the recoveries from restores and failovers')
  list(
    @Query({ schema: PageQuery }) query: z.output<typeof PageQuery>,
  ): Promise<Page<RecoveryView>> {
    return this.recoveries.list(query);
  }

  @Post('accept')
  @Replies(200, RecoveryView, 'Let the service go on without what it cannot recover')
  async accept(
    @Body({ schema: Decision }) { reason }: z.output<typeof Decision>,
  ): Promise<RecoveryView> {
    const recovery = await this.recoveries.accept(reason);
    if (!recovery) throw new Problem(409, 'No recovery is waiting for a decision');
    return recovery;
  }
}
