import { Logger, type Type } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import type { CustomTransportStrategy } from '@nestjs/microservices';
import type { NestFastifyApplication } from '@nestjs/platform-fastify';
import type { FastifyInstance } from 'fastify';
import { setFlagsFromString } from 'node:v8';
import { collectDefaultMetrics } from 'prom-client';
import { serveApiDocs } from './http/api-docs.js';
import { SchemaPipe } from './http/schema-pipe.js';
import { createServer, problemFilter, traceRequests } from './http/server.js';
import { requireTokens, type Tokens } from './http/tokens.js';
import { JsonLogger } from './logger.js';
import { messageOf } from './schemas.js';
import { ServiceModule } from './service.module.js';
import { BadConfiguration, ServiceSettings } from './settings.js';
import { SECOND, within } from './time.js';
import { startTracing } from './tracing.js';

export { ServiceModule };

/** Longer than a provider attempt and its settlement; shorter than compose's grace period. */
const DRAIN_TIMEOUT_MS = 25 * SECOND;

/** `NODE_OPTIONS` takes neither. Unlike a limit on the heap, they cannot crash the service. */
const HEAP_FLAGS = [
  // By default the heap may reach four times what is in use.
  '--heap-growing-percent=60',
  // V8 takes what waits for a commit to be long-lived, and would collect it the costly way.
  '--no-allocation-site-pretenuring',
];

export interface ServiceOptions {
  name: string;
  module: Type;
  /** A provider of the module that delivers events to its `@Inbox` handlers. */
  transport?: Type<CustomTransportStrategy>;
  tokens?: Tokens;
}

/** Starts a service, or exits with one line that says why it cannot. */
export async function bootstrap(options: ServiceOptions): Promise<void> {
  try {
    await start(options);
  } catch (error) {
    const kind = error instanceof BadConfiguration ? 'Bad configuration' : 'Cannot start';
    new JsonLogger('error').fatal(`${kind}: ${messageOf(error)}`, options.name);
    process.exit(1);
  }
}

async function start({
  name,
  module,
  transport,
  tokens = { '/ops': 'OPS_TOKEN', '/': 'API_TOKEN' },
}: ServiceOptions): Promise<void> {
  const { HOST, PORT, LOG_LEVEL } = new ServiceSettings();
  for (const flag of HEAP_FLAGS) setFlagsFromString(flag);
  const adapter = createServer();
  const server = adapter.getInstance<FastifyInstance>();
  const stopTracing = await startTracing(name);
  if (stopTracing) traceRequests(server);
  requireTokens(server, tokens);
  collectDefaultMetrics({ eventLoopMonitoringPrecision: 500 });

  const app = await NestFactory.create<NestFastifyApplication>(
    { module, imports: [ServiceModule] },
    adapter,
    { logger: new JsonLogger(LOG_LEVEL), bodyParser: false, abortOnError: false },
  );
  if (transport)
    app.connectMicroservice({ strategy: app.get(transport) }, { inheritAppConfig: true });
  // After the transport has its handlers, so that no event pays for what only requests need.
  app.useGlobalFilters(problemFilter);
  app.useGlobalPipes(new SchemaPipe());
  serveApiDocs(app, name, tokens);

  await app.init(); // First, so that no event arrives before the modules are ready.
  await app.startAllMicroservices();
  await app.listen(PORT, HOST);
  Logger.log(`Listening on ${HOST}:${PORT}`, name);

  for (const signal of ['SIGTERM', 'SIGINT']) {
    process.once(signal, () => {
      const drained = app.close().then(() => stopTracing?.().catch(() => {}));
      within(DRAIN_TIMEOUT_MS, drained).then(
        () => process.exit(0),
        (error: unknown) => {
          Logger.error(`Cannot drain: ${messageOf(error)}`, name);
          process.exit(1);
        },
      );
    });
  }
}
