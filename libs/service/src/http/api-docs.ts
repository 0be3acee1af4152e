import type { INestApplication } from '@nestjs/common';
import {
  DocumentBuilder,
  SwaggerModule,
  type OpenAPIObject,
  type RequestBodyObject,
} from '@nestjs/swagger';
import { z } from 'zod';
import { ServiceSettings } from '../config/settings.js';
import { ProblemBody } from './problem.js';
import { tokenNameFor, type Tokens } from './tokens.js';

/** Serves Swagger UI at `/docs` and its document at `/openapi.json`. */
export function serveApiDocs(app: INestApplication, title: string, tokens: Tokens): void {
  // In a demo, "Try it out" works at once. A token that is not public is never shown.
  const demoTokens = Object.values(tokens)
    .map((name) => [name, process.env[name] ?? ''] as const)
    .filter(([, value]) => new ServiceSettings().DEMO_MODE && /^demo-\w+-token$/.test(value));
  SwaggerModule.setup('docs', app, () => describe(app, title, tokens), {
    customSiteTitle: title,
    jsonDocumentUrl: 'openapi.json',
    raw: ['json'],
    swaggerOptions: {
      validatorUrl: null,
      authAction: Object.fromEntries(
        demoTokens.map(([name, value]) => [
          name,
          { name, value, schema: { type: 'http', scheme: 'bearer' } },
        ]),
      ),
    },
  });
}

function describe(app: INestApplication, title: string, tokens: Tokens): OpenAPIObject {
  const builder = new DocumentBuilder().setTitle(title);
  for (const name of Object.values(tokens)) {
    builder.addSecurity(name, { type: 'http', scheme: 'bearer' });
  }
  const document = SwaggerModule.createDocument(app, builder.build());
  const schema = z.toJSONSchema(ProblemBody, { target: 'openapi-3.0' }) as object;
  for (const [path, item] of Object.entries(document.paths)) {
    const name = tokenNameFor(path, tokens);
    for (const operation of [item.get, item.post, item.put, item.delete]) {
      if (!operation) continue;
      if (name) operation.security = [{ [name]: [] }];
      if (operation.requestBody) markOptional(operation.requestBody as RequestBodyObject);
      operation.responses.default = {
        description: 'A problem, with its field and cause',
        content: { 'application/problem+json': { schema } },
      };
    }
  }
  return document;
}

/** Nest calls every body required. One whose schema has a default can be left out. */
function markOptional(body: RequestBodyObject): void {
  if ('default' in (body.content['application/json']?.schema ?? {})) body.required = false;
}
