import { ConsoleLogger, LOG_LEVELS, type LogLevel } from '@nestjs/common';
import { BadConfiguration } from '../config/settings.js';

/** Nest lists every module and route as it starts, which hides the service's own lines. */
const START_UP_CONTEXTS = new Set([
  'InstanceLoader',
  'NestApplication',
  'NestFactory',
  'NestMicroservice',
  'RouterExplorer',
  'RoutesResolver',
]);

/** The lines of one turn of the event loop share a write. */
const lines: string[] = [];

function flush(): void {
  if (lines.length > 0) process.stdout.write(lines.splice(0).join(''));
}
process.on('exit', flush);

/** Nest's logger, with one JSON object a line, all on standard output. */
export class JsonLogger extends ConsoleLogger {
  constructor(level: LogLevel) {
    super({
      json: true,
      flattenParams: true,
      logLevels: LOG_LEVELS.slice(LOG_LEVELS.indexOf(level)),
    });
  }

  protected override printAsJson(
    ...[message, options]: Parameters<ConsoleLogger['printAsJson']>
  ): void {
    if (options.logLevel === 'log' && START_UP_CONTEXTS.has(options.context)) return;
    if (options.error instanceof BadConfiguration) return; // `bootstrap` says it in one line.
    const line = this.stringifyJsonLogObject(this.getJsonLogObject(message, options));
    if (lines.push(`${line}\n`) === 1) setImmediate(flush);
    if (options.logLevel !== 'log') flush(); // It may be the process's last word.
  }
}
