import { Module } from '@nestjs/common';
import { ApplicationConfig, HttpAdapterHost } from '@nestjs/core';
import { z } from 'zod';
import { configurable, provideSettings } from './config/configurable.js';
import { settings } from './config/settings.js';
import { ProblemFilter } from './http/problem.js';
import { SchemaPipe } from './http/schema-pipe.js';
import { acceptJson } from './http/server.js';
import { requireTokens } from './http/tokens.js';
import { HealthModule } from './monitoring/health.module.js';

export class HttpSettings extends settings({
  tokens: z.record(z.string(), z.string()).default({ '/ops': 'OPS_TOKEN', '/': 'API_TOKEN' }),
}) {}

/**
 * How the services of this repository speak HTTP: bearer tokens, JSON bodies, validation by schema,
 * errors as problems, health and metrics. An app that has its own conventions leaves it out.
 */
@Module({
  imports: [HealthModule],
  providers: [provideSettings(HttpSettings)],
  exports: [HealthModule],
})
export class ServiceModule extends configurable(HttpSettings) {
  constructor(host: HttpAdapterHost, app: ApplicationConfig, { tokens }: HttpSettings) {
    super();
    // Not as APP_FILTER, which would take precedence over the app's own filters.
    app.addGlobalFilter(new ProblemFilter());
    app.addGlobalPipe(new SchemaPipe());
    const checkTokens = requireTokens(tokens);
    host.init$.subscribe(() => {
      host.httpAdapter.setOnRequestHook(checkTokens);
      acceptJson(host.httpAdapter);
    });
  }
}
