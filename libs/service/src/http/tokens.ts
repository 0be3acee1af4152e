import { SetMetadata, type CustomDecorator } from '@nestjs/common';
import { timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import type { z } from 'zod';
import { settings, token } from '../config/settings.js';
import { Problem, sendProblem, type HttpReply } from './problem.js';

/** Which variable holds the token for which path prefix. The first prefix that matches counts. */
export type Tokens = Readonly<Record<string, string>>;

type Secrets = Readonly<Record<string, string | undefined>>;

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

/** The variables of a token. Its secondary is accepted too, so that it can be rotated. */
export function tokenVariables<Name extends string>(name: Name): TokenVariables<Name> {
  return { [name]: token(), [`${name}_SECONDARY`]: token().optional() } as TokenVariables<Name>;
}

type TokenVariables<Name extends string> = Record<Name, z.ZodString> &
  Record<`${Name}_SECONDARY`, z.ZodOptional<z.ZodString>>;

/** @returns the problem to answer with, unless the request holds the named token or its secondary. */
export function checkToken(
  { headers }: Request,
  reply: HttpReply,
  name: string,
  secrets: Secrets,
): Problem | undefined {
  const given = Buffer.from(/^bearer +(.+)$/i.exec(headers.authorization ?? '')?.[1] ?? '');
  const matches = (secret: string | undefined): boolean =>
    secret?.length === given.length && timingSafeEqual(given, Buffer.from(secret));
  if (matches(secrets[name]) || matches(secrets[`${name}_SECONDARY`])) return undefined;
  reply.header('www-authenticate', 'Bearer');
  return new Problem(401, `Authorization: Expected "Bearer" and the ${name}`);
}

/** Guards by path, so that a new route is closed without a decorator, before its body is read. */
export function requireTokens(tokens: Tokens): RequestHook {
  const variables = Object.values(tokens).flatMap((name) => Object.entries(tokenVariables(name)));
  const secrets = new (settings(Object.fromEntries(variables)))();

  return (request, reply, next) => {
    // The path as the router sees it, so that no escape or capital can disguise the prefix.
    const route = request.routeOptions ? request.routeOptions.url : request.path?.toLowerCase();
    const name = route && tokenNameFor(route, tokens);
    const problem = name && checkToken(request, reply, name, secrets);
    if (problem) sendProblem(reply, problem);
    else next();
  };
}
