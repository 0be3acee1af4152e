import { SetMetadata, type CustomDecorator } from '@nestjs/common';
import { timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { settings, token } from '../config/settings.js';
import { Problem, sendProblem, type HttpReply } from './problem.js';

/** Which variable holds the token for which path prefix. The first prefix that matches counts. */
export type Tokens = Readonly<Record<string, string>>;

interface Request {
  headers: IncomingHttpHeaders;
  /** On Fastify. */
  routeOptions?: { url?: string };
  /** On Express. */
  path?: string;
}

type RequestHook = (request: Request, reply: HttpReply, next: () => void) => void;

/** The key under which the authentication guide of NestJS marks a route that needs no login. */
export const IS_PUBLIC_KEY = 'isPublic';

/** Tells an app's own global guard to let a route pass. It does not turn the token check off. */
export function Public(): CustomDecorator {
  return SetMetadata(IS_PUBLIC_KEY, true);
}

/** A provider's webhook has a signature in place of a token. */
const NEEDS_NO_TOKEN = /^\/(health\/|metrics$|docs($|\/)|openapi\.json$|provider-webhooks\/)/;

export function tokenNameFor(route: string, tokens: Tokens): string | undefined {
  if (NEEDS_NO_TOKEN.test(route)) return undefined;
  return Object.entries(tokens).find(([prefix]) => route.startsWith(prefix))?.[1];
}

/** @returns the problem to answer with, unless the request holds the secret as its bearer token. */
export function checkToken(
  { headers }: Request,
  reply: HttpReply,
  name: string,
  secret: string,
): Problem | undefined {
  const given = Buffer.from(/^bearer +(.+)$/i.exec(headers.authorization ?? '')?.[1] ?? '');
  const expected = Buffer.from(secret);
  if (given.length === expected.length && timingSafeEqual(given, expected)) return undefined;
  reply.header('www-authenticate', 'Bearer');
  return new Problem(401, `Authorization: Expected "Bearer" and the ${name}`);
}

/** Guards by path, so that a new route is closed without a decorator, before its body is read. */
export function requireTokens(tokens: Tokens): RequestHook {
  const Secrets = settings(
    Object.fromEntries(Object.values(tokens).map((name) => [name, token()])),
  );
  const secrets = new Secrets();

  return (request, reply, next) => {
    // The path as the router sees it, so that no escape or capital can disguise the prefix.
    const route = request.routeOptions ? request.routeOptions.url : request.path?.toLowerCase();
    const name = route && tokenNameFor(route, tokens);
    const problem = name && checkToken(request, reply, name, secrets[name]!);
    if (problem) sendProblem(reply, problem);
    else next();
  };
}
