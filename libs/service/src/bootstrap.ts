import { Logger, type Type } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import type { CustomTransportStrategy } from '@nestjs/microservices';
import type { NestFastifyApplication } from '@nestjs/platform-fastify';
import type { FastifyInstance } from 'fastify';
import { collectDefaultMetrics } from 'prom-client';
import { BadConfiguration, ServiceSettings } from './config/settings.js';
import { serveApiDocs } from './http/api-docs.js';
import { createServer, traceRequests } from './http/server.js';
import { JsonLogger } from './monitoring/logger.js';
import { startTracing } from './monitoring/tracing.js';
import { messageOf } from './runtime/errors.js';
import { SECOND, within } from './runtime/time.js';
import { HttpSettings, ServiceModule } from './service.module.js';

/** Longer than a provider attempt and its settlement; shorter than compose's grace period. */
const DRAIN_TIMEOUT_MS = 25 * SECOND;

export interface ServiceOptions {
  name: string;
  module: Type;
  /** A provider of the module that delivers events to its `@Inbox` handlers. */
  transport?: Type<CustomTransportStrategy>;
  /** Whether global guards, pipes and interceptors also run on events. As in Nest, they do not. */
  inheritAppConfig?: boolean;
}

/** What a service can do in place of serving, as in `node main.js migrate`. Modules add to it. */
export const commands = new Map<string, () => Promise<void>>();

/** Starts a service or runs its command, or exits with one line that says why it cannot. */
export async function bootstrap(options: ServiceOptions): Promise<void> {
  const command = process.argv.slice(2).join(' ');
  try {
    await (command ? run(command) : start(options));
  } catch (error) {
    const kind =
      error instanceof BadConfiguration ? 'Bad configuration' : `Cannot ${command || 'start'}`;
    new JsonLogger('error').fatal(`${kind}: ${messageOf(error)}`, options.name);
    process.exit(1);
  }
}

async function run(command: string): Promise<void> {
  const work = commands.get(command);
  if (!work) {
    const known = [...commands.keys()].join(', ');
    throw new BadConfiguration(`"${command}" is not a command. Give none, or one of: ${known}`);
  }
  Logger.overrideLogger(new JsonLogger(new ServiceSettings().LOG_LEVEL));
  await work();
}

async function start({ name, module, transport, inheritAppConfig }: ServiceOptions): Promise<void> {
  const { HOST, PORT, LOG_LEVEL } = new ServiceSettings();
  const adapter = createServer();
  const stopTracing = await startTracing(name);
  if (stopTracing) traceRequests(adapter.getInstance<FastifyInstance>());
  collectDefaultMetrics({ eventLoopMonitoringPrecision: 500 });

  const app = await NestFactory.create<NestFastifyApplication>(
    { module, imports: [ServiceModule] },
    adapter,
    { logger: new JsonLogger(LOG_LEVEL), bodyParser: false, abortOnError: false },
  );
  if (transport) app.connectMicroservice({ strategy: app.get(transport) }, { inheritAppConfig });
  serveApiDocs(app, name, app.get(HttpSettings).tokens);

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
