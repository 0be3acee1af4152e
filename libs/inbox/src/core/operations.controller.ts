import { Database } from '@app/database';
import { MAX_PAGE_SIZE, Problem, Replies, text, timestamp } from '@app/service';
import { Controller, Get, Param, Query } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { z } from 'zod';
import { DeadLetterView, toView } from '../dead-letters/dead-letter.js';
import { DeadLetters } from '../dead-letters/dead-letters.js';
import { AppliedOperation } from '../inbox.schema.js';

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

@ApiTags('ops')
@Controller('ops/operations')
export class OperationsController {
  constructor(
    private readonly database: Database,
    private readonly letters: DeadLetters,
  ) {}

  @Get(':operationId')
  @Replies(200, OperationView, 'Read what the inbox holds for an operation ID or Idempotency-Key')
  async read(
    @Param('operationId', { schema: text(255) }) operationId: string,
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
