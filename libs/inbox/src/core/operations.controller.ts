import { Database } from '@app/database';
import { identifier } from '@app/events';
import { MAX_PAGE_SIZE, OpsController, Problem, Replies, text, timestamp } from '@app/service';
import { Get, Param, Query } from '@nestjs/common';
import { z } from 'zod';
import { DeadLetterView, toView } from '../dead-letters/dead-letter.js';
import { DeadLettersService } from '../dead-letters/dead-letters.service.js';
import { AppliedOperation } from './applied-operation.entity.js';

const Scope = z.strictObject({ scope: text(255).optional() });
const OperationView = z.object({
  operationId: z.string(),
  scope: z.string(),
  fingerprint: z.string(),
  result: z.unknown(),
  operationTime: timestamp.nullable(),
  appliedAt: timestamp,
  conflicts: z.array(DeadLetterView),
});

@OpsController('operations')
export class OperationsController {
  constructor(
    private readonly database: Database,
    private readonly letters: DeadLettersService,
  ) {}

  @Get(':operationId')
  @Replies(200, OperationView, 'Read what the inbox holds for an operation ID or Idempotency-Key')
  async read(
    @Param('operationId', { schema: identifier(255) }) operationId: string,
    @Query({ schema: Scope }) { scope }: z.output<typeof Scope>,
  ): Promise<z.output<typeof OperationView>> {
    const applied = await this.database.read((manager) =>
      manager.findOne(AppliedOperation, {
        where: { operationId, ...(scope && { consumerScope: scope }) },
        order: { appliedAt: 'ASC' },
      }),
    );
    if (!applied) throw new Problem(404, 'operationId: The inbox holds no such operation');
    const conflicts = await this.letters.list({
      operationId,
      reason: 'conflict',
      limit: MAX_PAGE_SIZE,
    });
    return {
      operationId,
      scope: applied.consumerScope,
      fingerprint: applied.intentFingerprint,
      result: applied.resultJson,
      operationTime: applied.operationTime?.toISOString() ?? null,
      appliedAt: applied.appliedAt.toISOString(),
      conflicts: conflicts.items.map(toView),
    };
  }
}
