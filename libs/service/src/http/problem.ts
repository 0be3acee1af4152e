import { Catch, HttpException, Logger, type ArgumentsHost } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { STATUS_CODES } from 'node:http';
import { z } from 'zod';
import { explain, fieldOf, type Issue } from '../schemas.js';

/** RFC 9457. */
export const ProblemBody = z.looseObject({
  title: z.string(),
  status: z.int(),
  detail: z.string(),
  errors: z.array(z.object({ field: z.string(), message: z.string() })).optional(),
});

/** An error whose message is meant for the caller. */
export class Problem extends Error {
  constructor(
    readonly status: number,
    detail: string,
    readonly extra: { issues?: readonly Issue[]; retryAfterSeconds?: number } = {},
  ) {
    super(detail);
  }

  static invalid(issues: readonly Issue[]): Problem {
    return new Problem(400, explain(issues), { issues: issues.slice(0, 10) });
  }
}

export function sendProblem(reply: FastifyReply, { status, message, extra }: Problem): void {
  if (extra.retryAfterSeconds) reply.header('retry-after', extra.retryAfterSeconds);
  void reply
    .status(status)
    .type('application/problem+json')
    .send({
      title: STATUS_CODES[status],
      status,
      detail: message,
      errors: extra.issues?.map((issue) => ({ field: fieldOf(issue), message: issue.message })),
    });
}

@Catch()
export class ProblemFilter {
  constructor(private readonly hints: Readonly<Record<number, string>>) {}

  catch(error: unknown, host: ArgumentsHost): void {
    sendProblem(host.switchToHttp().getResponse(), this.toProblem(error));
  }

  private toProblem(error: unknown): Problem {
    if (error instanceof Problem) return error;
    if (error instanceof HttpException) {
      return new Problem(error.getStatus(), this.hints[error.getStatus()] ?? error.message);
    }
    Logger.error(error, ProblemFilter.name);
    return new Problem(500, 'The service failed. Its log has the cause');
  }
}
