import { FastifyAdapter } from '@nestjs/platform-fastify';
import type { FastifyInstance, FastifyReply } from 'fastify';
import { messageOf } from '../schemas.js';
import { SECOND } from '../time.js';
import { SpanKind, startSpan, validTraceparent } from '../tracing.js';
import { Problem, ProblemFilter, sendProblem } from './problem.js';

const MAX_BODY_BYTES = 256 * 1024;
const utf8 = new TextDecoder('utf-8', { fatal: true });

export const problemFilter = new ProblemFilter({
  413: `Body: Must be at most ${MAX_BODY_BYTES} bytes`,
  415: 'Content-Type: Must be application/json',
});

/** Fastify, taking JSON alone and answering every refusal as a problem. */
export function createServer(): FastifyAdapter {
  const adapter = new FastifyAdapter({
    bodyLimit: MAX_BODY_BYTES,
    requestTimeout: 30 * SECOND,
    routerOptions: { maxParamLength: 2048 },
    frameworkErrors: (error: Error, _request: unknown, reply: FastifyReply) =>
      sendProblem(reply, new Problem(400, error.message)),
  });
  const server = adapter.getInstance<FastifyInstance>();
  server.removeAllContentTypeParsers();
  server.addContentTypeParser(
    'application/json',
    { parseAs: 'buffer' },
    (_, body: Buffer, done) => {
      let parsed: unknown;
      try {
        if (body.length > 0) parsed = JSON.parse(utf8.decode(body));
      } catch (error) {
        return done(new Problem(400, `Body: Must be JSON in UTF-8. ${messageOf(error)}`));
      }
      done(null, parsed);
    },
  );
  return adapter;
}

/** Gives each request a span, and makes it the `traceparent` that the route sees. */
export function traceRequests(server: FastifyInstance): void {
  server.addHook('onRequest', ({ method, routeOptions: { url }, headers }, reply, next) => {
    if (!url || /^\/(health|metrics)/.test(url)) return next();
    const span = startSpan(
      `${method} ${url}`,
      SpanKind.SERVER,
      validTraceparent(headers.traceparent),
    );
    headers.traceparent = span.traceparent;
    reply.raw.once('close', () => span.end({ 'http.response.status_code': reply.statusCode }));
    next();
  });
}
