import { Controller, Get, Res, ServiceUnavailableException } from '@nestjs/common';
import { ApiResponse, ApiTags } from '@nestjs/swagger';
import { HealthCheckService, HealthIndicatorService } from '@nestjs/terminus';
import { z } from 'zod';
import type { HttpReply } from '../http/problem.js';
import { Replies } from '../http/replies.js';
import { Public } from '../http/tokens.js';
import { messageOf } from '../runtime/errors.js';
import { within } from '../runtime/time.js';
import { Checks } from './checks.js';

/** Short enough that a caller hears "down" before its own patience runs out. */
const PROBE_TIMEOUT_MS = 2500;

const Health = z.looseObject({
  status: z.string(),
  details: z.record(z.string(), z.object({ status: z.string(), message: z.string().optional() })),
});

@ApiTags('health')
@ApiResponse({ status: 503, description: '`details` names the cause', standardSchema: Health })
@Public()
@Controller('health')
export class HealthController {
  constructor(
    private readonly checks: Checks,
    private readonly health: HealthCheckService,
    private readonly indicators: HealthIndicatorService,
  ) {}

  @Get('live')
  @Replies(200, Health, 'Is the process running?')
  live(@Res({ passthrough: true }) reply: HttpReply): Promise<unknown> {
    return this.probe(reply, []);
  }

  @Get('ready')
  @Replies(200, Health, 'Can it answer requests? It can while Kafka or Debezium is down')
  ready(@Res({ passthrough: true }) reply: HttpReply): Promise<unknown> {
    return this.probe(reply, [...this.checks.ready]);
  }

  @Get('pipeline')
  @Replies(200, Health, 'Is accepted work moving?')
  pipeline(@Res({ passthrough: true }) reply: HttpReply): Promise<unknown> {
    return this.probe(reply, [...this.checks.ready, ...this.checks.pipeline]);
  }

  private async probe(
    reply: HttpReply,
    probes: [string, () => Promise<unknown>][],
  ): Promise<unknown> {
    const indicators = probes.map(([name, probe]) => () => {
      const indicator = this.indicators.check(name);
      return within(PROBE_TIMEOUT_MS, probe()).then(
        () => indicator.up(),
        (error: unknown) => indicator.down({ message: messageOf(error) }),
      );
    });
    try {
      return await this.health.check(indicators);
    } catch (error) {
      if (!(error instanceof ServiceUnavailableException)) throw error;
      reply.status(503);
      return error.getResponse();
    }
  }
}
