import { audit, type Audit } from '@app/audit';
import { customerId } from '@app/contracts';
import { messageOf, Problem, Replies, uuid } from '@app/service';
import { Controller, Get, Param, Query } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { z } from 'zod';
import { Load } from '../console/load.js';
import { System } from '../system/system.js';
import { Trace } from './trace.js';
import { Tracer } from './tracer.js';

const Scope = z.strictObject({ customerId: customerId.optional() });
const AuditView = z.object({
  ok: z.boolean(),
  orders: z.int(),
  pending: z.int(),
  lost: z.int(),
  duplicated: z.int(),
  mismatched: z.int(),
  examples: z.array(z.string()),
});

@ApiTags('evidence')
@Controller()
export class TraceController {
  constructor(
    private readonly tracer: Tracer,
    private readonly system: System,
    private readonly load: Load,
  ) {}

  @Get('trace/:orderId')
  @Replies(200, Trace, "Read an order's five states")
  trace(@Param('orderId', { schema: uuid }) orderId: string): Promise<Trace> {
    return this.tracer.trace(orderId);
  }

  @Get('audit')
  @Replies(200, AuditView, "Hold every order, or one customer's, against billing and the provider")
  audit(@Query({ schema: Scope }) scope: z.output<typeof Scope>): Promise<Audit> {
    const customers = (id: string): boolean => id === (scope.customerId ?? id);
    const accepted = customers(this.load.state.customerId) ? [...this.load.accepted] : [];
    return audit(this.system, {
      customers: scope.customerId ? customers : undefined,
      accepted,
    }).catch((error: unknown) => {
      throw new Problem(503, `A ledger cannot be read. ${messageOf(error)}`, {
        retryAfterSeconds: 1,
      });
    });
  }
}
