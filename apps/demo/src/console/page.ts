import serveFiles from '@fastify/static';
import { Injectable } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import type { FastifyInstance } from 'fastify';
import { join } from 'node:path';

/** No script but the page's own, nothing from outside, and no framing. */
const POLICY = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

/** Serves src/page, which the build copies beside the bundle. */
@Injectable()
export class Page {
  constructor({ httpAdapter }: HttpAdapterHost) {
    void httpAdapter.getInstance<FastifyInstance>().register(async (server) => {
      server.addHook('onRequest', (_request, reply, next) => {
        reply.header('content-security-policy', POLICY).header('x-content-type-options', 'nosniff');
        next();
      });
      await server.register(serveFiles, {
        root: join(import.meta.dirname, 'page'),
        wildcard: false,
      });
    });
  }
}
