import { ConsoleLogger, LOG_LEVELS, type LogLevel } from '@nestjs/common';
import { BadConfiguration } from './settings.js';

/** Nest lists every module and route as it starts, which buries what the service has to say. */
const START_UP_CHATTER = new Set([
  'InstanceLoader',
  'NestApplication',
  'NestFactory',
  'NestMicroservice',
  'RouterExplorer',
  'RoutesResolver',
]);

/** One JSON object a line. The lines of one turn of the event loop leave in one write. */
export class JsonLogger extends ConsoleLogger {
  private lines = '';

  constructor(level: LogLevel) {
    super({
      json: true,
      flattenParams: true,
      logLevels: LOG_LEVELS.slice(LOG_LEVELS.indexOf(level)),
    });
    process.on('exit', () => this.flush());
  }

  protected override printAsJson(
    ...[message, options]: Parameters<ConsoleLogger['printAsJson']>
  ): void {
    if (options.logLevel === 'log' && START_UP_CHATTER.has(options.context)) return;
    if (options.error instanceof BadConfiguration) return; // `bootstrap` says it in one line.
    if (!this.lines) setImmediate(() => this.flush());
    this.lines += `${this.stringifyJsonLogObject(this.getJsonLogObject(message, options))}\n`;
    if (options.logLevel !== 'log') this.flush();
  }

  private flush(): void {
    if (this.lines) process.stdout.write(this.lines);
    this.lines = '';
  }
}
