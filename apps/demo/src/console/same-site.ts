import { Problem, sendProblem } from '@app/service';
import { Injectable } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import type { FastifyInstance } from 'fastify';
import type { IncomingHttpHeaders } from 'node:http';
import { DemoSettings } from '../system/system.js';

const LOOPBACK = ['localhost', '127.0.0.1', '[::1]'];

/** Why a request may have been made by another site's page, if it may have been. */
export function objection(
  method: string,
  headers: IncomingHttpHeaders,
  extraHosts: string,
): string | undefined {
  const host = headers.host?.toLowerCase() ?? '';
  const withoutPort = (name: string): string => name.trim().replace(/:\d+$/, '');
  const known = [
    ...LOOPBACK,
    ...extraHosts.toLowerCase().split(',').map(withoutPort).filter(Boolean),
  ];
  // A foreign name that resolves to this machine would make its site's pages same-origin.
  if (!known.includes(withoutPort(host)))
    return 'Host: Must be localhost, 127.0.0.1 or a name in DEMO_HOSTS';

  const { origin, 'sec-fetch-site': site = 'none', 'sec-fetch-dest': destination } = headers;
  if (origin !== undefined && origin.toLowerCase().replace(/^https?:\/\//, '') !== host) {
    return 'Origin: Cross-site requests are refused';
  }
  const followsLink = method === 'GET' && destination === 'document';
  if (site !== 'none' && site !== 'same-origin' && !followsLink)
    return 'Sec-Fetch-Site: Cross-site requests are refused';
  return undefined;
}

/** The demo acts with the services' tokens, so no other page in the presenter's browser may use it. */
@Injectable()
export class SameSite {
  constructor({ httpAdapter }: HttpAdapterHost, { DEMO_HOSTS }: DemoSettings) {
    httpAdapter
      .getInstance<FastifyInstance>()
      .addHook('onRequest', ({ method, headers }, reply, next) => {
        const detail = objection(method, headers, DEMO_HOSTS);
        if (detail) sendProblem(reply, new Problem(403, detail));
        else next();
      });
  }
}
