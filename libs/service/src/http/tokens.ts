import type { FastifyInstance } from 'fastify';
import { timingSafeEqual } from 'node:crypto';
import { settings, token } from '../settings.js';
import { Problem, sendProblem } from './problem.js';

/** Which variable holds the token for which path prefix. The first prefix that matches counts. */
export type Tokens = Readonly<Record<string, string>>;

const PUBLIC = /^\/(health\/|metrics$|docs($|\/)|openapi\.json$)/;

export function tokenNameFor(route: string, tokens: Tokens): string | undefined {
  if (PUBLIC.test(route)) return undefined;
  return Object.entries(tokens).find(([prefix]) => route.startsWith(prefix))?.[1];
}

/** Guards by path, so that a new route is closed without a decorator, before its body is read. */
export function requireTokens(server: FastifyInstance, tokens: Tokens): void {
  const Secrets = settings(
    Object.fromEntries(Object.values(tokens).map((name) => [name, token()])),
  );
  const secrets = new Secrets();

  server.addHook('onRequest', (request, reply, next) => {
    // The route that matched, not the URL as it was sent: an escape cannot disguise the prefix.
    const { url } = request.routeOptions;
    const name = url && tokenNameFor(url, tokens);
    const given = /^bearer +(.+)$/i.exec(request.headers.authorization ?? '')?.[1] ?? '';
    if (!name || matches(given, secrets[name]!)) return next();
    reply.header('www-authenticate', 'Bearer');
    sendProblem(reply, new Problem(401, `Authorization: Expected "Bearer" and the ${name}`));
  });
}

function matches(given: string, secret: string): boolean {
  const [left, right] = [Buffer.from(given), Buffer.from(secret)];
  return left.length === right.length && timingSafeEqual(left, right);
}
