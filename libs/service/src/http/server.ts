import { UnsupportedMediaTypeException, type HttpServer } from '@nestjs/common';
import type { AbstractHttpAdapter } from '@nestjs/core';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import type { FastifyInstance, FastifyReply } from 'fastify';
import { SpanKind, startSpan, validTraceparent } from '../monitoring/tracing.js';
import { messageOf } from '../runtime/errors.js';
import { SECOND } from '../runtime/time.js';
import { Limiter, LIMITS } from './limits.js';
import { MAX_BODY_BYTES, Problem, sendProblem } from './problem.js';

const utf8 = new TextDecoder('utf-8', { fatal: true });

/** For the whole of a request to arrive. */
const REQUEST_TIMEOUT_MS = 30 * SECOND;

export function createServer(limits = LIMITS): FastifyAdapter {
  const adapter = new FastifyAdapter({
    bodyLimit: MAX_BODY_BYTES,
    requestTimeout: REQUEST_TIMEOUT_MS,
    // By default, Node would allow a body 60 s, and look only every 30 s.
    http: { headersTimeout: REQUEST_TIMEOUT_MS, connectionsCheckingInterval: 2 * SECOND },
    routerOptions: { maxParamLength: 2048 },
    frameworkErrors: (error: Error, _request: unknown, reply: FastifyReply) =>
      sendProblem(reply, new Problem(400, error.message)),
  });
  new Limiter(limits).guard(adapter.getInstance<FastifyInstance>());
  return adapter;
}

/**
 * Reads bodies as JSON in UTF-8, up to the limit, and keeps `rawBody` for a webhook's signature.
 * Nest's testing module runs on Express.
 */
export function acceptJson(adapter: AbstractHttpAdapter): void {
  if (!(adapter instanceof FastifyAdapter)) {
    (adapter as HttpServer).useBodyParser?.('json', true, { limit: MAX_BODY_BYTES });
    return;
  }
  adapter.getInstance<FastifyInstance>().removeAllContentTypeParsers();
  const options = { bodyLimit: MAX_BODY_BYTES };
  adapter.useBodyParser('application/json', true, options, (_, body: Buffer, done) => {
    let parsed: unknown;
    try {
      if (body.length > 0) parsed = JSON.parse(utf8.decode(body));
    } catch (error) {
      return done(new Problem(400, `Body: Must be JSON in UTF-8. ${messageOf(error)}`));
    }
    done(null, parsed);
  });
  // An empty body is no body, whatever its type: `curl -d ''` calls it a form.
  adapter.useBodyParser('*', false, options, ({ is404 }, body: Buffer, done) =>
    done(body.length === 0 || is404 ? null : new UnsupportedMediaTypeException(), undefined),
  );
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
