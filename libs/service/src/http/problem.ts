import { Catch, HttpException, Logger, type ArgumentsHost } from '@nestjs/common';
import { STATUS_CODES } from 'node:http';
import { z } from 'zod';
import { explain, fieldOf, messageOf, type Issue } from '../runtime/errors.js';

export const MAX_BODY_BYTES = 256 * 1024;

/** RFC 9457. */
export const ProblemBody = z.looseObject({
  title: z.string(),
  status: z.int(),
  detail: z.string(),
  errors: z.array(z.object({ field: z.string(), message: z.string() })).optional(),
});

/** What the libraries use of a reply. Express and Fastify both have it. */
export interface HttpReply {
  header(name: string, value: string): unknown;
  status(code: number): HttpReply;
  type(contentType: string): HttpReply;
  send(body: unknown): unknown;
}

interface Extra {
  issues?: readonly Issue[];
  retryAfterSeconds?: number;
  /** More fields for the body. */
  fields?: object;
}

/** An error whose message is meant for the caller. */
export class Problem extends HttpException {
  constructor(
    status: number,
    detail: string,
    readonly extra: Extra = {},
  ) {
    const errors = extra.issues?.map((issue) => ({
      field: fieldOf(issue),
      message: issue.message,
    }));
    super({ errors, ...extra.fields, title: STATUS_CODES[status], status, detail }, status);
    this.message = detail;
  }

  static invalid(issues: readonly Issue[]): Problem {
    return new Problem(400, explain(issues), { issues: issues.slice(0, 10) });
  }
}

export function sendProblem(reply: HttpReply, problem: Problem): void {
  const { retryAfterSeconds } = problem.extra;
  if (retryAfterSeconds) reply.header('retry-after', String(retryAfterSeconds));
  reply.status(problem.getStatus()).type('application/problem+json').send(problem.getResponse());
}

/** The HTTP server's own refusals, in words that name the remedy. */
const HINTS: Readonly<Record<number, string>> = {
  413: `Body: Must be at most ${MAX_BODY_BYTES} bytes`,
  415: 'Content-Type: Must be application/json',
};

/** Answers every error as a problem. */
@Catch()
export class ProblemFilter {
  catch(error: unknown, host: ArgumentsHost): void {
    sendProblem(host.switchToHttp().getResponse(), toProblem(error));
  }
}

function toProblem(error: unknown): Problem {
  if (error instanceof Problem) return error;
  if (error instanceof HttpException) {
    // The exception's own fields stay. Nest's ValidationPipe lists its messages in `message`.
    const [status, body] = [error.getStatus(), error.getResponse()];
    const fields: { message?: unknown } = typeof body === 'object' ? body : {};
    const detail = Array.isArray(fields.message) ? fields.message.join('; ') : error.message;
    return new Problem(status, HINTS[status] ?? detail, { fields });
  }
  // Express's body parser marks the errors that are meant for the caller.
  const { expose, status = 400 } = Object(error) as { expose?: boolean; status?: number };
  if (expose) return new Problem(status, HINTS[status] ?? messageOf(error));
  Logger.error(error, ProblemFilter.name);
  return new Problem(500, 'The service failed. Its log has the cause');
}
